"""A product through cuBLASLt or hipBLASLt, whose calls differ only in their numbers."""

import ctypes

import numpy as np

from .amd import Amd
from .gpu import COMPUTE_32F, COMPUTE_TF32, DATA_TYPES

RELU, BIAS, GELU = 2, 4, 32
SCALAR, OUTER, VEC128, BLK128 = 0, 3, 4, 5

# Each attribute's type, and its number for NVIDIA and for AMD.
ATTRIBUTES = {
    "transpose_a": (np.int32, 3, 0),
    "transpose_b": (np.int32, 4, 1),
    "epilogue": (np.uint32, 7, 2),
    "bias": (np.uintp, 8, 3),
    "bias_type": (np.int32, 26, 4),
    "scale_a": (np.uintp, 17, 5),
    "scale_b": (np.uintp, 18, 6),
    "fast_accum": (np.int8, 25, None),
    "mode_a": (np.int32, 31, None),
    "mode_b": (np.int32, 32, None),
}


class Matmul:
    """`a @ b`, of matrices or stacks. An attribute given as an array is uploaded."""

    def __init__(self, gpu, a, b, dtype=np.float32, operations="TN", tf32=False, **attributes):
        self.gpu, self.amd, self.dtype = gpu, isinstance(gpu, Amd), np.dtype(dtype)
        self.prefix = "hipblasLt" if self.amd else "cublasLt"
        self.handle = gpu.make(self.prefix + "Create")
        compute = [(COMPUTE_32F, COMPUTE_TF32), (2, 6)][self.amd][tf32]
        self.description = gpu.make(self.prefix + "MatmulDescCreate", compute, 0)
        codes = [111 * self.amd + "NT".index(letter) for letter in operations]
        assert self.set(transpose_a=codes[0], transpose_b=codes[1], **attributes) == 0

        # A column-major matrix is its row-major array's transpose.
        a_stored = a if operations[0] == "T" else a.mT
        b_stored = b if operations[1] == "T" else b.mT
        output = np.zeros((*a.shape[:-2], b.shape[-1], a.shape[-2]), dtype)
        self.shape = output.shape
        self.a, self.b, self.d = map(gpu.upload, (a_stored, b_stored, output))
        self.layouts = [self._layout(stored) for stored in (a_stored, b_stored, output, output)]
        self.offers = np.zeros((5, 56 if self.amd else 96), np.uint8)

    def _layout(self, stored):
        columns, rows = stored.shape[-2:]
        code = DATA_TYPES[stored.dtype]
        layout = self.gpu.make(self.prefix + "MatrixLayoutCreate", code, rows, columns, rows)
        if stored.ndim == 3:
            name, first = self.prefix + "MatrixLayoutSetAttribute", 0 if self.amd else 5
            self.gpu.call(name, layout, first, np.int32([len(stored)]), 4)
            self.gpu.call(name, layout, first + 1, np.int64([rows * columns]), 8)
        return layout

    def set(self, **attributes):
        """The first status that is not success, or else 0."""
        for name, given in attributes.items():
            dtype, *numbers = ATTRIBUTES[name]
            value = self.gpu.upload(given) if isinstance(given, np.ndarray) else given
            if status := self.set_number(numbers[self.amd], np.array([value], dtype)):
                return status
        return 0

    def set_number(self, number, value):
        name = self.prefix + "MatmulDescSetAttribute"
        return self.gpu.status(name, self.description, number, value, value.nbytes)

    def choose(self, requested=1):
        """The heuristic's status and how many algorithms it gave."""
        count, preference = ctypes.c_int(), self.gpu.make(self.prefix + "MatmulPreferenceCreate")
        status = self.gpu.status(
            self.prefix + "MatmulAlgoGetHeuristic",
            *(self.handle, self.description, *self.layouts, preference),
            *(requested, self.offers, ctypes.byref(count)),
        )
        return status, count.value

    def status(self, alpha=1, beta=0, c=None, algorithm=0):
        a_layout, b_layout, c_layout, d_layout = self.layouts
        return self.gpu.status(
            self.prefix + "Matmul",
            *(self.handle, self.description, np.float32([alpha])),
            *(self.a, a_layout, self.b, b_layout, np.float32([beta]), c or self.d, c_layout),
            *(self.d, d_layout, self.offers[algorithm], 0, 0, 0),
        )

    def result(self, **arguments):
        """Asks the heuristic, multiplies, and returns the product as float64."""
        assert self.choose(3) == (0, 3)
        assert self.status(**arguments) == 0
        return np.float64(self.gpu.download(self.d, self.shape, self.dtype)).mT


def ones(gpu, dtype, output=np.float32, m=16, n=16, k=16, batch=(), **settings):
    a, b = np.ones((*batch, m, k), dtype), np.ones((*batch, k, n), dtype)
    return Matmul(gpu, a, b, output, **settings)
