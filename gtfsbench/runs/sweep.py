"""The names that have moved to `launch` and `options/`."""

from gtfsbench.runs.launch import launches as launches
from gtfsbench.runs.options.sweep import by_model as by_model
