from gpuarray._gpu.graphs import GraphLibrary
from gpuarray._runtime.library import Library

class HipGraphs(GraphLibrary):
    def __init__(self, library: Library) -> None: ...
