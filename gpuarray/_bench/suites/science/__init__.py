"""The `science` suite: `formulas` from the `families`, then a `sweep` of random ones."""
