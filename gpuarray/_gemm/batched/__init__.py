"""Launch planning for the batched route."""
