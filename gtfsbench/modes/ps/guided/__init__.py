"""The recipe `guided`: the model chooses one call from a catalogue, and the call is compiled to SQL."""
