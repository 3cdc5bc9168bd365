"""Right-sizing for Spark on EMR on EKS, and for the stream and table around it."""
