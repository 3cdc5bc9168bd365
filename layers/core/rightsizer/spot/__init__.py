"""Where a run's executors go: how many on Spot, and the way back. Sizing decides how large they are."""
