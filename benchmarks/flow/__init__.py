"""Flow control against other controllers, on public traces."""
