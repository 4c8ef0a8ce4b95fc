"""Operands that many calls share, so that each is uploaded and quantized only once."""

import math
from functools import cached_property

from gpuarray._bench.libraries.base import Array
from gpuarray._bench.libraries.ours import Ours
from gpuarray._bench.libraries.torch import Torch
from gpuarray._bench.measuring.accuracy import sample
from gpuarray._bench.measuring.data import (
    HostArray,
    HostData,
    Shape,
    as_operand,
    dtype_named,
    require_host_memory,
)
from gpuarray._bench.measuring.schemes import Scheme

Quantizer = Ours | Torch  # the libraries that have quantized products


class Operand:
    """Normal data times `scale`. Operands at different `position`s hold different values.

    Nothing is made before it is asked for, so that a lack of memory ends only the calls that
    need it. Results are checked on `lines` of the first axis: a sample, unless `whole`.
    """

    def __init__(
        self,
        data: HostData,
        shape: Shape,
        dtype: str,
        position: int = 0,
        *,
        scale: float = 1,
        whole: bool = False,
    ) -> None:
        self.shape, self.dtype, self.scale = shape, dtype, scale
        self.lines = slice(None) if whole else sample(shape[:1])[0]
        self._data, self._position = data, position
        self._made: dict[tuple[Quantizer, Scheme | None, int], Array] = {}

    def on(self, library: Quantizer, scheme: Scheme | None = None, copy: int = 0) -> Array:
        """The library's own array, quantized if there is a scheme. Copies differ only in place."""
        key = (library, scheme, copy)
        if key not in self._made:
            if scheme is not None:
                self._made[key] = library.quantize(self.on(library), scheme)
            else:
                self._made[key] = library.copy(self.on(library)) if copy else self._upload(library)
        return self._made[key]

    @cached_property
    def exact_lines(self) -> HostArray:
        """The values on `lines` before quantizing, in float64."""
        return as_operand(self._source()[self.lines], self.dtype)

    def nbytes(self, scheme: Scheme | None = None) -> int:
        """Leaving scales aside."""
        bits = 8 * dtype_named(self.dtype).itemsize if scheme is None else scheme.bits
        return math.ceil(math.prod(self.shape) * bits / 8)

    def _upload(self, library: Quantizer) -> Array:
        # On the host, quantizing and multiplying work on several float32 copies.
        require_host_memory(4 * math.prod(self.shape), 3 * library.on_host)
        return library.operand(self._source(), self.dtype)

    def _source(self) -> HostArray:
        (source,) = self._data.sources([self.shape], self.dtype, first=self._position)
        return source if self.scale == 1 else source * self.scale
