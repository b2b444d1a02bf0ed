"""The options of a run, and how sweeps and study files turn into single runs."""
