"""Gives ndarray's methods the routines that they call. Imported for that effect."""

from gpuarray._core.array import register
from gpuarray._core.product import multiply
from gpuarray._core.transfer import download
from gpuarray._routines import copying, exchange, products, reading, reductions, shapes, ufuncs
from gpuarray._routines.planning import prepare_product

_BY_MODULE = {
    copying: "cast copy fill getitem setitem to_device",
    exchange: "array_ufunc to_dlpack",
    products: "dot matmul matmul_in_place",
    reading: "convert item show",
    reductions: "all any max min sum",
    shapes: "imag matrix_transpose ravel real reshape squeeze swapaxes transpose view",
}

register(download=download, multiply_arrays=multiply, prepare_product=prepare_product)
register(**ufuncs.BY_NAME)
for _module, _names in _BY_MODULE.items():
    register(**{name: getattr(_module, name) for name in _names.split()})
