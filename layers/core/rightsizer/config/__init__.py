"""rightsizer.yaml."""
