"""The figures that are computed from results."""
