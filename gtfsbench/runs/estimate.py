"""The name that has moved to `planning/`."""

from gtfsbench.runs.planning.estimate import Estimate as Estimate
