from libc.stdint cimport int64_t


cdef class Kernel:
    cdef int launch(
        self, size_t stream, size_t blocks, int threads, const int64_t* words, int count
    ) except -1


cdef class BlasSession:
    cdef BlasSession next_idle


# The values that a product with Options takes at each call. An address of 0 means none.
cdef struct Extras:
    size_t scale_a
    size_t scale_b
    size_t addend
    size_t bias
    float alpha
    float beta


cdef class Product:
    cdef public str call
    cpdef int run(self, BlasSession session, size_t a, size_t b, size_t c, size_t scale) except -1
    cdef int run_with(
        self, BlasSession session, size_t a, size_t b, size_t c, const Extras* extras
    ) except -1
