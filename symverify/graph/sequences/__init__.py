"""One step of a sequence model, taken from its captured graph."""
