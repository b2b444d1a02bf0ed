"""What the words of a question mean in one feed: names, dates, times and directions."""
