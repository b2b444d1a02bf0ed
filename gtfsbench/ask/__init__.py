"""A conversation with a feed, and its answers."""
