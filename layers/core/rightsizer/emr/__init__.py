"""EMR on EKS: its requests and its runs."""
