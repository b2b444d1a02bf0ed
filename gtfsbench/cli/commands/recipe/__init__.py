"""`gtfsbench recipe`."""
