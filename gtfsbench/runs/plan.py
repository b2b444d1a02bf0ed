"""The names that have moved to `planning/`."""

from gtfsbench.runs.planning.modes import plan_run as plan_run
from gtfsbench.runs.planning.plan import Plan as Plan
