"""The operator set, a reader for each format, and snapping."""
