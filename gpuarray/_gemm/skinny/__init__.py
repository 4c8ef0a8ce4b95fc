"""Launch planning for the skinny route."""
