"""Load a zip, a folder or a URL into a cached DuckDB file."""
