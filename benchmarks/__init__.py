"""Every speed figure, each beside its peer or baseline in the same run: `python -m benchmarks`."""
