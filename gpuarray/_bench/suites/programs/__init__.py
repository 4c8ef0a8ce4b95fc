"""The `programs` suite: whole `examples`, warm and cold, and short `snippets`."""
