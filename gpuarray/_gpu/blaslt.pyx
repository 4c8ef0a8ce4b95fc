"""FP8 products, epilogues and a choice of algorithm, through the vendor's "Lt" library."""

cimport cython
from libc.stdint cimport int8_t, int32_t, uint32_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from gpuarray._gpu.blas cimport Session
from gpuarray._gpu.device cimport GpuDevice
from gpuarray._runtime.library cimport bound_to
from gpuarray._runtime.prepared cimport BlasSession, Extras, Product

from gpuarray._runtime.backend import MOST_ALGORITHMS, Options
from gpuarray._runtime.dtypes import FLOAT32, FP8
from gpuarray._runtime.errors import DeclinedError

# The heuristic wants to know which pointers there are, and how they are aligned; it reads none.
cdef size_t PLACEHOLDER = 256 + 16


@cython.final
cdef class LtLibrary:
    """It shares its statuses and data types with `blas`. `preferences` are 32-bit attributes.

    `epilogues` has the flags for "bias" and each activation, and `scalings` the modes beyond one
    scale a tensor.
    """

    def __init__(self, BlasLibrary blas, dict preferences, dict epilogues, dict scalings):
        self.blas, self.preferences = blas, preferences
        self.epilogues, self.scalings = epilogues, scalings
        self.planning_handles = {}  # one a device, used only while holding the GIL

    cdef void* new_handle(self) except NULL:
        cdef void* handle
        self.blas.check(self.api.create(&handle), &self.api.create)
        return handle

    cdef int set(
        self, SetAttribute* function, void* target, int attribute, const void* value, size_t size
    ) except -1:
        return self.blas.check(function[0](target, attribute, value, size), function)


@cython.final
@cython.no_gc
cdef class LtProduct(Product):
    cdef LtLibrary lt
    cdef int32_t operation_a, operation_b
    cdef int compute, scale_type
    cdef bint has_scales, has_bias
    cdef int32_t scaling_a, scaling_b, epilogue  # 0 leaves each at its default
    cdef int8_t fast_accum
    cdef void* a_layout
    cdef void* b_layout
    cdef void* c_layout
    cdef Heuristic algorithm

    def __init__(self, LtLibrary lt, GpuDevice device, gemm, uint64_t workspace_bytes):
        self.lt, self.call = lt, bound_to(&lt.api.matmul)
        self.operation_a = lt.blas.api.transposed if gemm.a.transposed else lt.blas.api.as_stored
        self.operation_b = lt.blas.api.transposed if gemm.b.transposed else lt.blas.api.as_stored
        self.compute = lt.api.compute_tf32 if gemm.tf32 else lt.api.compute_float32
        self.scale_type = lt.blas.data_types[FLOAT32]
        options = gemm.options or Options()
        self.has_scales, self.has_bias = gemm.a.dtype in FP8, options.bias
        self.scaling_a, self.scaling_b = [lt.scalings.get(each, 0) for each in options.scaling]
        self.epilogue = lt.epilogues.get(options.activation, 0)
        if options.bias:
            self.epilogue |= lt.epilogues["bias"]
        self.fast_accum = options.fast_accum and self.has_scales and lt.api.fast_accum != 0
        self.create_layout(&self.a_layout, gemm.a, gemm.m, gemm.k, gemm.batch)
        self.create_layout(&self.b_layout, gemm.b, gemm.k, gemm.n, gemm.batch)
        self.create_layout(&self.c_layout, gemm.c, gemm.m, gemm.n, gemm.batch)
        previous = device.enter()
        try:
            if device not in lt.planning_handles:
                lt.planning_handles[device] = <size_t>lt.new_handle()
            handle = <void*><size_t>lt.planning_handles[device]
            self.choose_algorithm(handle, workspace_bytes, options.algorithm)
        finally:
            device.leave(previous)

    def __dealloc__(self):
        self.destroy_layout(self.a_layout)
        self.destroy_layout(self.b_layout)
        self.destroy_layout(self.c_layout)

    cdef void destroy_layout(self, void* layout) noexcept:
        if layout != NULL:
            self.lt.api.destroy_layout(layout)

    cdef int create_layout(self, void** layout, matrix, rows, columns, int32_t batch) except -1:
        cdef LtApi* api = &self.lt.api
        cdef int64_t stride = matrix.batch_stride
        if matrix.transposed:
            rows, columns = columns, rows
        type = self.lt.blas.data_types[matrix.dtype]
        status = api.create_layout(layout, type, rows, columns, matrix.leading)
        self.lt.blas.check(status, &api.create_layout)
        if batch > 1:
            self.lt.set(&api.set_layout, layout[0], api.batch_count, &batch, sizeof(batch))
            self.lt.set(&api.set_layout, layout[0], api.batch_stride, &stride, sizeof(stride))
        return 0

    cdef void* new_operation(self, size_t scale_a, size_t scale_b, size_t bias) except NULL:
        """A descriptor for one call: it holds a scale's address, so threads cannot share one."""
        cdef LtApi* api = &self.lt.api
        cdef SetAttribute* setter = &api.set_operation
        cdef void* operation
        status = api.create_operation(&operation, self.compute, self.scale_type)
        self.lt.blas.check(status, &api.create_operation)
        try:
            self.lt.set(setter, operation, api.transpose_a, &self.operation_a, sizeof(int32_t))
            self.lt.set(setter, operation, api.transpose_b, &self.operation_b, sizeof(int32_t))
            if self.has_scales:
                self.lt.set(setter, operation, api.scale_a, &scale_a, sizeof(scale_a))
                self.lt.set(setter, operation, api.scale_b, &scale_b, sizeof(scale_b))
            if self.scaling_a:
                self.lt.set(setter, operation, api.scaling_a, &self.scaling_a, sizeof(int32_t))
                self.lt.set(setter, operation, api.scaling_b, &self.scaling_b, sizeof(int32_t))
            if self.epilogue:
                self.lt.set(setter, operation, api.epilogue, &self.epilogue, sizeof(int32_t))
            if self.has_bias:
                self.lt.set(setter, operation, api.bias, &bias, sizeof(bias))
            if self.fast_accum:
                self.lt.set(setter, operation, api.fast_accum, &self.fast_accum, sizeof(int8_t))
        except BaseException:
            api.destroy_operation(operation)
            raise
        return operation

    cdef int choose_algorithm(self, void* handle, uint64_t workspace, int place) except -1:
        cdef LtApi* api = &self.lt.api
        cdef SetAttribute* setter = &api.set_preference
        cdef uint32_t value
        cdef int found = 0
        cdef void* preference = NULL
        # The list may depend on how long a one is asked for, so every later place is in the same.
        cdef int wanted = MOST_ALGORITHMS if place else 1
        cdef vector[Heuristic] offers = vector[Heuristic](wanted)
        cdef void* operation = self.new_operation(PLACEHOLDER, PLACEHOLDER, PLACEHOLDER)
        try:
            self.lt.blas.check(api.create_preference(&preference), &api.create_preference)
            self.lt.set(setter, preference, api.workspace_bytes, &workspace, sizeof(workspace))
            for attribute, value in self.lt.preferences.items():
                self.lt.set(setter, preference, attribute, &value, sizeof(value))
            status = api.heuristic(
                handle, operation, self.a_layout, self.b_layout, self.c_layout, self.c_layout,
                preference, wanted, offers.data(), &found,
            )
            if status == api.no_kernels != 0:
                found = 0
            else:
                self.lt.blas.check(status, &api.heuristic)
        finally:
            api.destroy_operation(operation)
            if preference != NULL:
                api.destroy_preference(preference)
        if found <= place:
            raise DeclinedError(f"{bound_to(&api.heuristic)} offered no algorithm")
        cdef const char* chosen = <const char*>offers.data() + place * api.heuristic_bytes
        memcpy(&self.algorithm, chosen, api.heuristic_bytes)
        return 0

    def equip(self, Session session not None):
        previous = session.device.enter()
        try:
            if session.lt_handle == NULL:
                session.lt_handle = self.lt.new_handle()
        finally:
            session.device.leave(previous)

    cpdef int run(self, BlasSession session, size_t a, size_t b, size_t c, size_t scale) except -1:
        cdef Extras extras = Extras(scale, 0, 0, 0, 1, 0)
        return self.run_with(session, a, b, c, &extras)

    cdef int run_with(
        self, BlasSession session, size_t a, size_t b, size_t c, const Extras* extras
    ) except -1:
        cdef Session own = <Session>session
        cdef LtApi* api = &self.lt.api
        cdef size_t one = <size_t>own.device_one, addend = extras.addend or c
        cdef void* operation
        cdef int status
        previous = own.device.enter()
        try:
            if own.lt_handle == NULL:
                own.lt_handle = self.lt.new_handle()
            operation = self.new_operation(
                extras.scale_a or one, extras.scale_b or one, extras.bias
            )
            with nogil:
                status = api.matmul(
                    own.lt_handle, operation, &extras.alpha,
                    <void*>a, self.a_layout,
                    <void*>b, self.b_layout,
                    &extras.beta, <void*>addend, self.c_layout,
                    <void*>c, self.c_layout,
                    &self.algorithm, own.workspace, own.workspace_bytes, own.stream,
                )
            api.destroy_operation(operation)
        finally:
            own.device.leave(previous)
        return self.lt.blas.check(status, &api.matmul)
