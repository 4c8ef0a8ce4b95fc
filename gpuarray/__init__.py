"""NumPy-like arrays on a GPU, with planned, mixed-precision matrix products."""

import importlib as _importlib
import typing as _typing

from ml_dtypes import (
    bfloat16 as bfloat16,
    float8_e4m3fn as float8_e4m3fn,
    float8_e4m3fnuz as float8_e4m3fnuz,
    float8_e5m2 as float8_e5m2,
    float8_e5m2fnuz as float8_e5m2fnuz,
)
from numpy import (
    bool as bool,
    bool_ as bool_,
    broadcast_shapes as broadcast_shapes,
    complex64 as complex64,
    complex128 as complex128,
    dtype as dtype,
    e as e,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    inf as inf,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    issubdtype as issubdtype,
    nan as nan,
    newaxis as newaxis,
    pi as pi,
    promote_types as promote_types,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)

from gpuarray import memory as memory
from gpuarray._core.array import ndarray as ndarray
from gpuarray._core.fusion import evaluate as evaluate
from gpuarray._core.streams import Event as Event, Stream as Stream, synchronize as synchronize
from gpuarray._devices import Device as Device, default_device as default_device, devices as devices
from gpuarray._gemm.precision import precision as precision
from gpuarray._graph import graph as graph
from gpuarray._out_of_core import matmul_out_of_core as matmul_out_of_core
from gpuarray._quant.array import QuantizedArray as QuantizedArray, quantize as quantize
from gpuarray._routines import (
    inspection as _inspection,
    methods as _methods,  # noqa: F401
    numpy_rest as _numpy_rest,
    on_demand as _on_demand,
)
from gpuarray._routines.config import show_config as show_config
from gpuarray._routines.copying import *
from gpuarray._routines.creation import *
from gpuarray._routines.exchange import *
from gpuarray._routines.gemm import gemm as gemm
from gpuarray._routines.kinds import *
from gpuarray._routines.numpy_files import *
from gpuarray._routines.planning import explain as explain, tune as tune
from gpuarray._routines.products import *
from gpuarray._routines.ranges import *
from gpuarray._routines.shapes import *
from gpuarray._routines.tensor_files import (
    load_tensors as load_tensors,
    save_tensors as save_tensors,
)
from gpuarray._routines.ufuncs import *
from gpuarray._routines.user_kernel import Kernel as Kernel
from gpuarray._runtime.errors import (
    DeviceError as DeviceError,
    FallbackError as FallbackError,
    FallbackWarning as FallbackWarning,
    OutOfMemoryError as OutOfMemoryError,
)
from gpuarray._runtime.version import __version__ as __version__

__array_api_version__ = _inspection.API_VERSIONS[-1]
__array_namespace_info__ = _inspection.NamespaceInfo

_NAMESPACES = ("fft", "lib", "linalg", "random")
_ADD_ONS = ("backend", "dask")  # not in `__all__`, where the second would hide Dask itself

# These are imported on first use, by `__getattr__`.
if _typing.TYPE_CHECKING:
    from gpuarray import fft as fft, lib as lib, linalg as linalg, random as random
    from gpuarray._routines.arranging import *
    from gpuarray._routines.contractions import *
    from gpuarray._routines.elementwise import *
    from gpuarray._routines.indexing import *
    from gpuarray._routines.numerics import *
    from gpuarray._routines.reductions import *
    from gpuarray._routines.sorting import *
    from gpuarray._routines.statistics import *


def __getattr__(name: str) -> _typing.Any:
    if name in _NAMESPACES + _ADD_ONS:
        return _importlib.import_module(f"{__name__}.{name}")
    if name == "__all__":
        return [each for each in __dir__() if not each.startswith("_") and each not in _ADD_ONS]
    if name.startswith("_") or (found := _on_demand.find(name)) is None:
        return _numpy_rest.stand_in(name)
    globals()[name] = found
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *_NAMESPACES, *_on_demand.public_names()})
