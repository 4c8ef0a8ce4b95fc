"""Launch planning for the limbs and tiled routes."""
