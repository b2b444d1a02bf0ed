"""`gtfs-hard`: questions that take expert knowledge of GTFS and several steps, generated from any feed."""
