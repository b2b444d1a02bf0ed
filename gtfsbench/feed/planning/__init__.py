"""Jobs of a transit planner: the summary of a feed, the comparison of two, and reading their own data."""
