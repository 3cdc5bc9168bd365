"""Compares sizing strategies in closed loop: `python -m benchmarks.sizing --help`."""
