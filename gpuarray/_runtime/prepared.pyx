"""The part of the backend interface that is called on every operation, and so is typed."""


cdef class Kernel:
    """A kernel ready to launch. Its one argument is a struct of 64-bit words.

    A backend in Cython overrides `launch`; one in Python overrides `run`.
    """

    cdef int launch(
        self, size_t stream, size_t blocks, int threads, const int64_t* words, int count
    ) except -1:
        self.run([words[i] for i in range(count)])
        return 0

    def run(self, words):
        raise NotImplementedError


cdef class BlasSession:
    """Whatever a library keeps between calls on one stream."""


cdef class Product:
    """A GEMM ready to run. `call` names the library function that it uses."""

    def equip(self, BlasSession session):
        """Give the session now whatever the first run would."""

    cpdef int run(self, BlasSession session, size_t a, size_t b, size_t c, size_t scale) except -1:
        """Enqueue the product, or raise DeclinedError. `scale` is 0 unless it is scaled."""
        raise NotImplementedError

    cdef int run_with(
        self, BlasSession session, size_t a, size_t b, size_t c, const Extras* extras
    ) except -1:
        """The same, for a product that was prepared with Options."""
        raise NotImplementedError
