"""The suites. Each takes a `Run`, measures its cases on that, and prints its own tables."""
