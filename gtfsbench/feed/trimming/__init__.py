"""Cut a feed down: find the trips that may stay, choose among them, and keep the rows that they need."""
