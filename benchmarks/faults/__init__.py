"""A seeded campaign of faults against the local stack."""
