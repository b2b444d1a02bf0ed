"""Runs: from `options/` through `planning/` and `asking/` to a run folder, and `checking/` what that folder holds."""
