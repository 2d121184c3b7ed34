"""Whether a whole module commutes with a group that moves its inputs and outputs."""
