"""What a question names, what a program uses, and where the two differ."""
