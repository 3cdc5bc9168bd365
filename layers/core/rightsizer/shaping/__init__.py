"""A stage graph to the executors still needed."""
