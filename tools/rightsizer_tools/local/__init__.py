"""The stack, run in this process without AWS."""
