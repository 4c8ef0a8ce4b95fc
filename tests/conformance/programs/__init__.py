"""Random programs, as lines of Python in which `xp` is NumPy or gpuarray."""
