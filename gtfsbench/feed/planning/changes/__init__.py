"""The parts of `feed diff`: pairing what two feeds have in common, and listing each kind of change."""
