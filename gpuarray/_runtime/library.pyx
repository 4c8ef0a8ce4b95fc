"""Loading a vendor's shared library at run time, so that building needs no SDK."""

import ctypes
import os

from gpuarray._runtime.errors import DeviceError

cdef extern from "<dlfcn.h>":
    ctypedef struct Dl_info:
        const char* dli_fname
    int dladdr(const void*, Dl_info*)

cdef dict symbols_by_slot = {}


cdef class Library:
    """`name` is a path or a SONAME. With `if_loaded`, only a library already in the process."""

    def __init__(self, str name, bint if_loaded=False):
        self.name = name
        try:
            self.handle = ctypes.CDLL(name, os.RTLD_NOLOAD if if_loaded else os.RTLD_LOCAL)
        except OSError as error:
            raise DeviceError(str(error)) from None
        except UnicodeDecodeError as error:  # the loader's message, with a path that is not UTF-8
            raise DeviceError(error.object.decode(errors="replace")) from None

    cdef int bind(self, str symbol, void* slot) except -1:
        """Store the address of the function `symbol` in the function pointer at `slot`."""
        (<size_t*>slot)[0] = self.address_of(symbol)
        symbols_by_slot[<size_t>slot] = symbol
        return 0

    def address_of(self, str symbol):
        try:
            return ctypes.cast(self.handle[symbol], ctypes.c_void_p).value
        except AttributeError:
            raise DeviceError(f"{self.name} is too old: it has no function {symbol}.") from None

    def size_of_file(self, str symbol):
        """The size of the file that holds `symbol`, which tells apart builds of one version."""
        cdef Dl_info found
        dladdr(<void*><size_t>self.address_of(symbol), &found)
        return os.path.getsize(<bytes>found.dli_fname)


cdef str bound_to(const void* slot):
    """The name that the vendor's manual gives the function in `slot`."""
    return symbols_by_slot[<size_t>slot].removesuffix("_v2")
