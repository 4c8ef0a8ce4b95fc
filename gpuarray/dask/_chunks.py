"""What `dask.array` needs to know of a type of chunk, and the backend that creates ours."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import dask.array as da
import numpy as np
from dask.array import dispatch
from dask.array.backends import ArrayBackendEntrypoint, array_creation_dispatch
from dask.base import normalize_token
from dask.sizeof import sizeof

import gpuarray as ga
from gpuarray._core.array import register

da.register_chunk_type(ga.ndarray)
register(leading_types=da.Array)  # so that `ours + theirs` is lazy too
for _lookup, _like_numpy in (
    (dispatch.percentile_lookup, dispatch.percentile_lookup.dispatch(np.ndarray)),
    (dispatch.tensordot_lookup, ga.tensordot),
    (dispatch.einsum_lookup, ga.einsum),
    (dispatch.take_lookup, ga.take),
    (dispatch.empty_lookup, ga.empty),
    (dispatch.to_numpy_dispatch, ga.asnumpy),
):
    _lookup.register(ga.ndarray, _like_numpy)


@dispatch.concatenate_lookup.register(ga.ndarray)
def _concatenate(chunks: Sequence[Any], axis: int = 0) -> ga.ndarray:
    """A client may be given them by workers with different devices."""
    device = next(chunk.device for chunk in chunks if type(chunk) is ga.ndarray)
    return ga.concatenate([ga.asarray(chunk, device=device) for chunk in chunks], axis)


@sizeof.register(ga.ndarray)
def _size(a: ga.ndarray) -> int:
    """An axis that is broadcast counts once."""
    lengths = (n if stride else min(n, 1) for n, stride in zip(a.shape, a.strides, strict=True))
    return prod(lengths) * a.itemsize


@sizeof.register(ga.QuantizedArray)
def _quantized_size(a: ga.QuantizedArray) -> int:
    return a.nbytes


@normalize_token.register(ga.ndarray)
def _token(a: ga.ndarray) -> Any:
    values = np.ascontiguousarray(a.get()).reshape(-1).view(np.uint8)
    return "gpuarray", str(a.device), a.dtype.name, a.shape, normalize_token(values)


def _creating(name: str, model: str) -> Any:
    """Dask's own function, with one of our arrays for the keyword `model`."""

    def create(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get(model) is None:
            kwargs[model] = ga.empty(0)
        return getattr(array_creation_dispatch.dispatch("numpy"), name)(*args, **kwargs)

    return staticmethod(create)


class Backend(ArrayBackendEntrypoint):
    """For `dask.config.set({"array.backend": "gpuarray"})` and `x.to_backend("gpuarray")`."""

    ones, zeros, empty, full = (_creating(x, "meta") for x in ("ones", "zeros", "empty", "full"))
    arange = _creating("arange", "like")

    @classmethod
    def to_backend_dispatch(cls) -> Callable[..., ga.ndarray]:
        return ga.asarray

    @classmethod
    def to_backend(cls, data: Any, **kwargs: Any) -> Any:
        return data if type(data._meta) is ga.ndarray else data.map_blocks(ga.asarray, **kwargs)

    @property
    def RandomState(self) -> type:
        return ga.random.RandomState

    @property
    def default_bit_generator(self) -> type:
        return ga.random.Philox


array_creation_dispatch.register_backend("gpuarray", Backend())
