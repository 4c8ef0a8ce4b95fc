from gpuarray._core.array cimport ndarray
from gpuarray._core.mapping cimport Formula
from gpuarray._runtime.context cimport Context


cdef ndarray run_formula(
    Formula formula, str name, list inputs, ndarray out, Context context, order=*
)
