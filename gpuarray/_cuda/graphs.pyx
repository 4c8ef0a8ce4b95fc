"""Stubs over the CUDA driver's graphs."""

from gpuarray._gpu.graphs cimport GraphApi, GraphLibrary
from gpuarray._runtime.library cimport Library

cdef enum:
    CU_STREAM_CAPTURE_MODE_RELAXED = 2


cdef class CudaGraphs(GraphLibrary):
    def __init__(self):
        cdef GraphApi* api = &self.api
        cdef Library library = Library("libcuda.so.1")
        library.bind("cuStreamBeginCapture_v2", &api.begin_capture)
        library.bind("cuStreamEndCapture", &api.end_capture)
        library.bind("cuGraphInstantiateWithFlags", &api.instantiate)
        library.bind("cuGraphDestroy", &api.destroy_graph)
        library.bind("cuGraphLaunch", &api.launch)
        library.bind("cuGraphExecDestroy", &api.destroy_executable)
        api.relaxed = CU_STREAM_CAPTURE_MODE_RELAXED
