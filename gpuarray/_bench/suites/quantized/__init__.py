"""The `quantized` and `llama` suites, which share `operands` between many `works`."""
