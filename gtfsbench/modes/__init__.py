"""The three modes. Each turns a question into a prompt, and a reply into an answer."""
