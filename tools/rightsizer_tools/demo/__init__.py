"""The demo: its jobs, their configuration and their recorded logs."""
