"""What a report can be about. Each subject keeps its settings, searches, provers and findings."""
