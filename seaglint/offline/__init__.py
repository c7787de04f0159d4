"""`detect`: recordings through the daemon's pipeline, as fast as they go, and into files."""
