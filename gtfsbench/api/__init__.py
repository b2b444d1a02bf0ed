"""The public `Feed`, `run` and `Results`."""
