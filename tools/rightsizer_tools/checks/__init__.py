"""Checks of a deployment, and of what Rightsizer assumes of AWS."""
