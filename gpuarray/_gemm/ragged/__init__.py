"""Launch planning for the ragged route."""
