"""Decide what a run will ask, without calling a model."""
