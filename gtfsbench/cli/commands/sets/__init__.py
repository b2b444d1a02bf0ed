"""List, fetch, make and check question sets."""
