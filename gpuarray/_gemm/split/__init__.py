"""Launch planning for the split route."""
