"""Stubs over the HIP runtime's graphs."""

from gpuarray._gpu.graphs cimport GraphApi, GraphLibrary
from gpuarray._runtime.library cimport Library

cdef enum:
    hipStreamCaptureModeRelaxed = 2


cdef class HipGraphs(GraphLibrary):
    def __init__(self, Library library):
        cdef GraphApi* api = &self.api
        library.bind("hipStreamBeginCapture", &api.begin_capture)
        library.bind("hipStreamEndCapture", &api.end_capture)
        library.bind("hipGraphInstantiateWithFlags", &api.instantiate)
        library.bind("hipGraphDestroy", &api.destroy_graph)
        library.bind("hipGraphLaunch", &api.launch)
        library.bind("hipGraphExecDestroy", &api.destroy_executable)
        api.relaxed = hipStreamCaptureModeRelaxed
