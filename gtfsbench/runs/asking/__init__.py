"""Ask the planned questions, and resume where an earlier process stopped."""
