"""Read, generate, sample and augment question sets."""
