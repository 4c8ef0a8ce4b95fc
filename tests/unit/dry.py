"""A device that plans as an H100 does and computes nothing, so that work of any size is counted."""

import contextlib
import ctypes
from collections import Counter

import gpuarray as ga
from gpuarray._core.product import forget_plans
from gpuarray._cpu.backend import CpuBackend
from gpuarray._runtime.context import Context, enter_scope, leave_scope
from gpuarray._runtime.prepared import BlasSession, Kernel, Product

from .described import HOPPER


class _Launch(Kernel):
    def __init__(self, launches, family):
        self.launches, self.family = launches, family

    def run(self, words):
        self.launches[self.family] += 1


class _Call(Product):
    """Of a library: a product or a transform."""

    workspace_bytes = 0

    def __init__(self, launches):
        self.launches, self.call = launches, "nothing"

    def run(self, *arguments):
        self.launches["library"] += 1
        return 0


class _Libraries:
    takes_views = True

    def __init__(self, launches):
        self.launches = launches

    def open_session(self, stream):
        return BlasSession()

    def prepare(self, *description):
        return _Call(self.launches)

    prepare_rank_update = plan = prepare


class _Dry(CpuBackend):
    """Its addresses are of no memory, and whatever is downloaded is zero."""

    is_host = False

    def __init__(self):
        super().__init__()
        self.capabilities, self.launches, self._end = HOPPER, Counter(), 1 << 40
        self.blas = _Libraries(self.launches)

    def kernel(self, spec):
        return _Launch(self.launches, type(spec).__name__)

    def open_transforms(self):
        return self.blas

    def allocate(self, nbytes):
        address, self._end = self._end, self._end + nbytes
        return address

    def download(self, host, address, nbytes, stream):
        ctypes.memset(host, 0, nbytes)

    def free(self, *arguments):
        pass

    upload = clear = free


@contextlib.contextmanager
def dry_run():
    """Makes it the default device. Gives its launches, by the name of the specification."""
    device = object.__new__(ga.Device)
    device._context = Context(_Dry(), device)
    device._kind, device._index = "cuda", 0
    enter_scope(device._context, None)
    try:
        yield device._context.backend.launches
    finally:
        leave_scope()
        forget_plans()
