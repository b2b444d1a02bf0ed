"""Text, sheets and tables in and out. It knows nothing of transit or models."""
