"""Our sets as tasks of Inspect, which finds them through the entry point `inspect_ai`."""
