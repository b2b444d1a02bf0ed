"""Inspect and trim feeds."""
