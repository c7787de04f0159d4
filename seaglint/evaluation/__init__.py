"""Scores detectors against the truth: on simulated scenes, as the papers do, or on a user's own recording."""
