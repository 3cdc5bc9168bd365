"""The rightsizer command: one module per subcommand."""
