"""Read and write text, sheets and tables. This package knows nothing of transit or models."""
