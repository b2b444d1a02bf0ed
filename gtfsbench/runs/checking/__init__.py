"""Check results again without a model: rescoring, verifying and altered feeds."""
