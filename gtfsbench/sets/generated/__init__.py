"""Question sets that are generated from a feed or from the GTFS reference."""
