"""`gtfs-everyday`: questions about any feed, worded as riders and planners ask them."""
