"""From bytes to values: files, arrays, tables, scripts and checkpoints."""
