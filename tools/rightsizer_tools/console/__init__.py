"""The web console, and the report that shares its pages."""
