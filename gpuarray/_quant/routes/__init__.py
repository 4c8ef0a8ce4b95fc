"""The ways to compute a product with a quantized operand, one a file.

`consider(pairing, capabilities)` returns a Choice, or its reason for refusing. It must not touch
a device.
"""
