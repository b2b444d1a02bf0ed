"""The checks of a program against the feed and against its question."""
