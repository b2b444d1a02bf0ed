"""Run programs in the sandbox, in Docker or in a local process. The worker's own code is in `sandbox/`."""
