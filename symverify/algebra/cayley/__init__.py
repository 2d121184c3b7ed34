"""Searches of Cayley graphs: balls, growth, and words for elements."""
