"""A backend as a stranger would write it, from gpuarray.backend alone.

Its buffers hold their bytes inverted, so nothing works that does not go through its methods.
"""

from pathlib import Path

import numpy as np

from gpuarray.backend import Backend


class Partial(Backend):
    name = "inverted bytes"
    memory = 16 << 30
    gemm_types = ("float16", "float32", "float64", "complex64")

    def __init__(self, index):
        super().__init__(index)
        self.products = []

    @classmethod
    def device_count(cls):
        return 2

    def allocate(self, nbytes):
        if nbytes > self.memory:
            raise MemoryError
        return np.zeros(nbytes, np.uint8)

    def free(self, buffer):
        buffer.flags.writeable = False

    def upload(self, buffer, offset, data):
        np.invert(np.frombuffer(data, np.uint8), out=buffer[offset : offset + len(data)])

    def download(self, buffer, offset, data):
        np.invert(buffer[offset : offset + len(data)], out=np.frombuffer(data, np.uint8))

    def gemm(self, gemm):
        self.products = [*self.products[-9:], (gemm.m, gemm.n, gemm.k, gemm.batch)]
        assert min(self.products[-1]) > 0
        assert gemm.a.dtype == gemm.b.dtype
        assert gemm.a.dtype.name in self.gemm_types
        assert not gemm.c.transposed
        wide = np.promote_types(gemm.a.dtype, np.float32)
        a, b = (
            np.invert(_bytes_of(x, gemm.batch, *shape), order="C")
            .view(x.dtype)[..., 0]
            .astype(wide)
            for x, shape in ((gemm.a, (gemm.m, gemm.k)), (gemm.b, (gemm.k, gemm.n)))
        )
        with np.errstate(all="ignore"):
            c = (a @ b).astype(gemm.c.dtype)[..., None]
        _bytes_of(gemm.c, gemm.batch, gemm.m, gemm.n)[...] = ~c.view(np.uint8)


def _bytes_of(matrix, batch, rows, columns):
    assert matrix.leading >= (columns if matrix.transposed else rows)
    steps = (matrix.leading, 1) if matrix.transposed else (1, matrix.leading)
    size = matrix.dtype.itemsize
    strides = [step * size for step in (matrix.batch_stride, *steps)]
    shape = (batch, rows, columns, size)
    return np.ndarray(shape, np.uint8, matrix.buffer, matrix.offset, (*strides, 1))


def register(folder, **entries):
    """Write what installing a package would. Returns the path on which a process finds it."""
    details = Path(folder, "partial_backend-1.dist-info")
    details.mkdir(parents=True, exist_ok=True)
    lines = [f"{kind} = {target}" for kind, target in (entries or {"partial": TARGET}).items()]
    (details / "METADATA").write_text("Metadata-Version: 2.1\nName: partial_backend\nVersion: 1\n")
    (details / "entry_points.txt").write_text("\n".join(["[gpuarray.backends]", *lines, ""]))
    return [str(folder), str(Path(__file__).parent)]


TARGET = "partial_backend:Partial"
