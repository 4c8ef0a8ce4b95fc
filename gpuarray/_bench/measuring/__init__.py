"""Data, error bounds, timing and results: all that is the same for every suite."""
