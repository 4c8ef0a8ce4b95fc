"""Quantized arrays: their formats, their layout on a device, and the routes for their products."""
