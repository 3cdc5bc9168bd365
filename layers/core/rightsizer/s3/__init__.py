"""S3: logs, inputs and the stack's own objects."""
