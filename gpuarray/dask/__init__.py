"""Dask arrays whose chunks are ours. Importing this registers them; see docs/details/dask.md."""

try:
    import dask.array as _array  # noqa: F401
    import distributed as _distributed  # noqa: F401
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError(
        f"gpuarray.dask needs {_error.name}: pip install 'dask[array,distributed]', "
        "which gpuarray's `dask` extra does",
        name=_error.name,
    ) from None

from gpuarray.dask import _chunks, _messages  # noqa: F401
from gpuarray.dask._workers import AssignDevices

__all__ = ["AssignDevices"]
