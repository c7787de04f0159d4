"""Settings, and the TOML file that holds them."""
