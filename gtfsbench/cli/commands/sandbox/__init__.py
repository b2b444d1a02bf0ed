"""Build, check and clean up the sandbox."""
