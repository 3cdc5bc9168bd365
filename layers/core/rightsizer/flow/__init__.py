"""Readings to capacity."""
