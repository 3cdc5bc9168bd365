"""One thin handler per Lambda."""
