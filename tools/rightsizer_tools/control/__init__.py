"""Control without a redeploy: what overrides do to jobs and flows."""
