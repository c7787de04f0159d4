"""Truth files: lights as CSV or JSON, and objects as masks or MOTChallenge boxes."""
