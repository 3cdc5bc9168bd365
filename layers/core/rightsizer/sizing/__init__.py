"""History and policy to the next run's size."""
