"""Published benchmarks: a reader for each, downloads and audits."""
