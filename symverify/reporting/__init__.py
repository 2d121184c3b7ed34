"""The report and one renderer for each format."""
