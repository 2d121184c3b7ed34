"""A captured graph as the few kinds of step that questions of symmetry are asked of."""
