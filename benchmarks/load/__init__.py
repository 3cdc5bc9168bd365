"""The stack under a large fleet, a long run and a long history."""
