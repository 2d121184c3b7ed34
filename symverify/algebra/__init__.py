"""Exact group theory: words, presentations, stabiliser chains, cosets and Cayley graphs."""
