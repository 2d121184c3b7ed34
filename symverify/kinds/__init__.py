"""One module for each family of operator kinds. Each turns operators into claims and findings."""
