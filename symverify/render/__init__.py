"""Reports and graphs as people and other programs read them."""
