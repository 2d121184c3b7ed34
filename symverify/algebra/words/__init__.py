"""Words in named generators, and what they do to slots."""
