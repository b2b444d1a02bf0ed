"""From a zip, a folder or a URL to a cached DuckDB file."""
