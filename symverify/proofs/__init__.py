"""Claims, and one module for each kind of claim. The only place that says "proved"."""
