"""Seeded damage to all that we parse. `--programs 100` tries a hundred times as much."""
