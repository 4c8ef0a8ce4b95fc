"""Launch planning for the vector route."""
