"""One file for each command, and one folder for each group."""
