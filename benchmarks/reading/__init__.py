"""How fast event logs are read, and in how much memory."""
