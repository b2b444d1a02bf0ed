"""What a program reads and filters on. It is parsed here, and never run."""
