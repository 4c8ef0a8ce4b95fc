"""Launch planning for the tiny route."""
