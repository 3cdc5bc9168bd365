"""Bytes of a Spark event log to a run profile."""
