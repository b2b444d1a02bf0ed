"""Error labels: saving them, suggesting them, and agreement between annotators."""
