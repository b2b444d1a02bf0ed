"""Training data, and the training of a LoRA adapter."""
