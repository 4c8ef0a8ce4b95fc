"""GemmEx and its strided-batched form."""

cimport cython

from gpuarray._runtime.library cimport bound_to
from gpuarray._runtime.prepared cimport Product

from gpuarray._runtime.dtypes import COMPLEX128, FLOAT64, INT32
from gpuarray._runtime.errors import DeclinedError, DeviceError, OutOfMemoryError

# Alpha and beta. Two parts each, so that they serve as complex numbers too.
cdef float[2] ONE_FLOAT = [1, 0]
cdef double[2] ONE_DOUBLE = [1, 0]
cdef int ONE_INTEGER = 1
cdef double[2] ZERO = [0, 0]
cdef size_t CONSTANT_BYTES = 256


cdef class BlasLibrary:
    cdef int configure(self, Session session, void* handle) except -1:
        """Finish setting up a new handle, whose stream is set."""
        raise NotImplementedError

    cdef tuple modes(self, gemm):
        """The compute type and the math mode for a product."""
        raise NotImplementedError

    cdef int check(self, int status, const void* function) except -1:
        if status == 0:
            return 0
        name = self.api.status_name(status).decode()
        if status == self.api.not_supported or status == self.api.wrong_architecture:
            raise DeclinedError(f"{bound_to(function)} answered {name}")
        error = OutOfMemoryError if status == self.api.out_of_memory else DeviceError
        raise error(f"{bound_to(function)} failed with {name}")


@cython.final
cdef class Session(BlasSession):
    """A handle and a workspace, with a float32 0 and 1 on the device for use beside a scale.

    Sessions are reused, never closed. The Lt library adds its own handle on first use.
    """

    def __init__(
        self, BlasLibrary library, GpuDevice device, size_t stream, size_t workspace_bytes
    ):
        self.library, self.device, self.stream = library, device, <void*>stream
        self.math_mode, self.pointer_mode = library.api.default_math_mode, library.api.host_scalars
        cdef size_t address = device.allocate(workspace_bytes + 2 * CONSTANT_BYTES)
        cdef size_t zero = address + workspace_bytes, one = zero + CONSTANT_BYTES
        self.workspace, self.workspace_bytes = <char*>address, workspace_bytes
        self.device_zero, self.device_one = <void*>zero, <void*>one
        try:
            # Byte by byte, because an upload would wait for the stream.
            device.clear(zero, 2 * CONSTANT_BYTES, stream)
            device.fill(one + 2, 0x80, 1, stream)
            device.fill(one + 3, 0x3F, 1, stream)
            self.open_handle()
        except BaseException:
            device.synchronize_stream(stream)
            device.free(address)
            raise

    cdef int open_handle(self) except -1:
        cdef BlasApi* api = &self.library.api
        cdef void* handle = NULL
        cdef int status
        previous = self.device.enter()
        try:
            with nogil:
                status = api.create(&handle)
            self.library.check(status, &api.create)
            try:
                self.library.check(api.set_stream(handle, self.stream), &api.set_stream)
                self.library.configure(self, handle)
            except BaseException:
                api.destroy(handle)
                raise
        finally:
            self.device.leave(previous)
        self.handle = handle
        return 0

    cdef int set_modes(self, int math_mode, int pointer_mode) except -1:
        cdef BlasApi* api = &self.library.api
        previous = self.device.enter()
        try:
            if math_mode != self.math_mode:
                self.library.check(api.set_math_mode(self.handle, math_mode), &api.set_math_mode)
                self.math_mode = math_mode
            if pointer_mode != self.pointer_mode:
                status = api.set_pointer_mode(self.handle, pointer_mode)
                self.library.check(status, &api.set_pointer_mode)
                self.pointer_mode = pointer_mode
        finally:
            self.device.leave(previous)
        return 0


cdef struct Operand:
    int type
    int operation
    int leading
    long long stride


cdef Operand operand_of(BlasLibrary library, matrix) except *:
    operation = library.api.transposed if matrix.transposed else library.api.as_stored
    return Operand(library.data_types[matrix.dtype], operation, matrix.leading, matrix.batch_stride)


@cython.final
cdef class GemmEx(Product):
    cdef int m, n, k, batch, compute, math_mode
    cdef Operand a, b, c
    cdef const void* one
    cdef const void* function

    def __init__(self, BlasLibrary library, gemm):
        self.m, self.n, self.k, self.batch = gemm.m, gemm.n, gemm.k, gemm.batch
        self.a, self.b = operand_of(library, gemm.a), operand_of(library, gemm.b)
        self.c = operand_of(library, gemm.c)
        self.compute, self.math_mode = library.modes(gemm)
        self.one = <void*>ONE_DOUBLE if gemm.c.dtype in (FLOAT64, COMPLEX128) else <void*>ONE_FLOAT
        if gemm.c.dtype == INT32:
            self.one = &ONE_INTEGER
        if self.batch == 1:
            self.function = &library.api.gemm
        else:
            self.function = &library.api.gemm_batched
        self.call = bound_to(self.function)

    cpdef int run(self, BlasSession session, size_t a, size_t b, size_t c, size_t scale) except -1:
        cdef Session own = <Session>session
        cdef BlasApi* api = &own.library.api
        cdef const void* alpha = <const void*>scale if scale else self.one
        cdef const void* beta = own.device_zero if scale else <const void*>ZERO
        cdef int pointer_mode = api.device_scalars if scale else api.host_scalars
        cdef int status
        if own.math_mode != self.math_mode or own.pointer_mode != pointer_mode:
            own.set_modes(self.math_mode, pointer_mode)

        previous = own.device.enter()
        with nogil:
            if self.batch == 1:
                status = api.gemm(
                    own.handle, self.a.operation, self.b.operation, self.m, self.n, self.k, alpha,
                    <void*>a, self.a.type, self.a.leading,
                    <void*>b, self.b.type, self.b.leading,
                    beta, <void*>c, self.c.type, self.c.leading,
                    self.compute, api.default_algorithm,
                )
            else:
                status = api.gemm_batched(
                    own.handle, self.a.operation, self.b.operation, self.m, self.n, self.k, alpha,
                    <void*>a, self.a.type, self.a.leading, self.a.stride,
                    <void*>b, self.b.type, self.b.leading, self.b.stride,
                    beta, <void*>c, self.c.type, self.c.leading, self.c.stride,
                    self.batch, self.compute, api.default_algorithm,
                )
        own.device.leave(previous)
        return own.library.check(status, self.function) if status else 0
