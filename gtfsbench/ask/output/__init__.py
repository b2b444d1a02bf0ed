"""Results as files, charts and maps."""
