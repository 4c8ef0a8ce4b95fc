"""Launch planning for the symmetric route."""
