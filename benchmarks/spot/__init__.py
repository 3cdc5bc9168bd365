"""Spot in the simulated fleet, with whole pools lost at once."""
