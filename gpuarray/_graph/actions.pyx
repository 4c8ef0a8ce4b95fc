"""The device calls that a recording repeats, and the copies around it. See `Action`."""

cimport cython

from gpuarray._core.launch cimport enqueue
from gpuarray._runtime.prepared cimport BlasSession, Extras, Product

from gpuarray._kernels.copy_specs import BLOCK_BYTES, FEW_PIECES, MANY_PIECES, CopySpec
from gpuarray._kernels.specs import THREADS


@cython.final
cdef class KernelCall:
    cdef Kernel kernel
    cdef size_t blocks
    cdef int threads

    def __init__(self, Kernel kernel not None, size_t blocks, int threads):
        self.kernel, self.blocks, self.threads = kernel, blocks, threads

    def run(self, Queue queue not None, vector[int64_t] words):
        enqueue(queue, self.kernel, self.blocks, self.threads, words.data(), words.size())

    def prepared(self, queue):
        return self


@cython.final
cdef class ProductCall:
    """`factors` are alpha and beta, if the product takes Extras."""

    cdef Product product
    cdef object factors

    def __init__(self, Product product not None, factors):
        self.product, self.factors = product, factors

    def run(self, Queue queue not None, vector[size_t] words):
        cdef Extras extras
        if self.factors is None:
            queue.multiply(self.product, words[0], words[1], words[2], words[3])
        else:
            alpha, beta = self.factors
            extras = Extras(words[3], words[4], words[5], words[6], alpha, beta)
            queue.multiply_with(self.product, words[0], words[1], words[2], &extras)

    def prepared(self, Queue queue not None):
        cdef BlasSession session = queue.take_session()
        try:
            self.product.equip(session)
        finally:
            session.next_idle, queue.idle_session = queue.idle_session, session
        return self


@cython.final
cdef class Clear:
    cdef size_t nbytes

    def __init__(self, size_t nbytes):
        self.nbytes = nbytes

    def run(self, Queue queue not None, words):
        queue.context.backend.clear(words[0], self.nbytes, queue.stream)

    def prepared(self, queue):
        return self


@cython.final
cdef class Copies:
    """Pieces of these sizes, in as few launches as may be. Words: each one's source and target."""

    def __init__(self, Context context not None, sizes):
        cdef size_t blocks = 0
        self.most = FEW_PIECES if len(sizes) <= 2 * FEW_PIECES else MANY_PIECES
        self.count, self.threads = len(sizes), THREADS
        if sizes:
            self.kernel = context.kernel(CopySpec(self.most))
        for number, size in enumerate(sizes):
            blocks = (blocks if number % self.most else 0) + (size + BLOCK_BYTES - 1) // BLOCK_BYTES
            for word in (0, 0, size, blocks):
                self.words.push_back(word)
        self.words.resize((self.count + self.most - 1) // self.most * self.most * 4)

    cdef void aim(self, int piece, size_t source, size_t target) noexcept:
        self.words[4 * piece], self.words[4 * piece + 1] = source, target

    cdef int start(self, Queue queue) except -1:
        cdef int first = 0
        while first < self.count:
            blocks = self.words[4 * min(first + self.most, self.count) - 1]
            enqueue(queue, self.kernel, blocks, self.threads, &self.words[4 * first], 4 * self.most)
            first += self.most
        return 0

    def run(self, Queue queue not None, words):
        cdef Copies own = Copies.__new__(Copies)  # several threads may run one recording
        own.kernel, own.words = self.kernel, self.words
        own.count, own.most, own.threads = self.count, self.most, self.threads
        for piece in range(self.count):
            own.aim(piece, words[2 * piece], words[2 * piece + 1])
        own.start(queue)

    def prepared(self, queue):
        return self
