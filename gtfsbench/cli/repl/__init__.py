"""The parts of the REPL."""
