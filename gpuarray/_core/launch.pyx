"""Handing arrays to a backend: copies, kernels and GEMMs, each on the caller's stream."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from gpuarray._core.array cimport ndarray, region_of
from gpuarray._core.regions cimport farthest
from gpuarray._runtime.context cimport Queue
from gpuarray._runtime.prepared cimport Extras, Kernel, Product

from gpuarray._kernels.specs import THREADS

cdef enum:
    MOST_WORDS = 512  # a kernel's parameters may take 4 KB


cdef Context shared_context(operands):
    """The context of the arrays among `operands`, or None if there are none."""
    cdef Context context = None
    for operand in operands:
        if type(operand) is ndarray:
            if context is None:
                context = (<ndarray>operand).storage.context
            elif context is not (<ndarray>operand).storage.context:
                raise ValueError(
                    f"operands are on different devices, {context.device} and {operand.device}; "
                    "move one with to_device()"
                )
    return context


def common_context(*operands):
    return shared_context(operands)


cdef int enqueue(
    Queue queue, Kernel kernel, size_t blocks, int threads, const int64_t* words, int count
) except -1:
    """Every kernel is launched through this, so that a recording misses none."""
    if queue.recorder is None:
        return kernel.launch(queue.stream, blocks, threads, words, count)
    queue.recorder.launch(kernel, blocks, threads, [words[i] for i in range(count)])
    return 0


def perform(Context context not None, action, words):
    """Run a library call that a graph can repeat. Each address that it uses is among `words`."""
    cdef Queue queue = context.queue()
    if queue.recorder is None:
        action.run(queue, words)
    else:
        queue.recorder.perform(action, words)


def launch(Kernel kernel not None, blocks, written, words, int threads=THREADS):
    """Each array among `words` becomes its address. Kernels loop if given too few blocks.

    `written` is the one of them that the kernel writes, or a tuple of those.
    """
    cdef tuple outputs = written if type(written) is tuple else (written,)
    cdef Context context = (<ndarray?>outputs[0]).storage.context
    cdef Queue queue = context.queue()
    cdef vector[int64_t] packed
    packed.reserve(len(words))
    for word in words:
        if type(word) is not ndarray:
            packed.push_back(word)
        elif is_among(word, outputs):
            packed.push_back((<ndarray>word).write(queue))
        else:
            packed.push_back((<ndarray>word).read(queue))
    enqueue(queue, kernel, min(blocks, context.max_blocks), threads, packed.data(), len(words))


cdef bint is_among(array, tuple arrays) noexcept:
    for other in arrays:
        if other is array:
            return True
    return False


@cython.final
cdef class SingleLaunch:
    """A launcher's `run` that is one kernel, on the addresses of a, b and the result, then `words`.

    A product starts it with no Python in between. The kernel is compiled on first use.
    """

    def __init__(self, Context context not None, spec, blocks, words, int threads=THREADS):
        self.context, self.spec, self.words = context, spec, words
        self.blocks, self.threads = min(blocks, context.max_blocks), threads
        if 3 + self.words.size() > MOST_WORDS:
            raise ValueError(f"a kernel takes at most {MOST_WORDS} words")

    def __call__(self, ndarray a not None, ndarray b not None, ndarray result not None, terms):
        self.start(self.context.queue(), a, b, result)

    cdef int start(self, Queue queue, ndarray a, ndarray b, ndarray result) except -1:
        cdef int64_t words[MOST_WORDS]  # not shared, since a launch lets other threads run
        cdef int count = self.words.size()
        if self.kernel is None:
            self.kernel = self.context.kernel(self.spec)
        words[0], words[1], words[2] = a.read(queue), b.read(queue), result.write(queue)
        memcpy(words + 3, self.words.data(), count * sizeof(int64_t))
        return enqueue(queue, self.kernel, self.blocks, self.threads, words, 3 + count)


def address_to_read(ndarray array not None):
    """For a library call on the caller's stream, which now waits for the array's writer."""
    return array.read(array.storage.context.queue())


def address_to_write(ndarray array not None):
    """For a library call on the caller's stream, which now waits for the array's other users."""
    return array.write(array.storage.context.queue())


def run_gemm(
    Product product not None,
    ndarray a not None,
    ndarray b not None,
    ndarray c not None,
    start,
    tuple loops,
    ndarray scale_a=None,
    ndarray scale_b=None,
    terms=None,
):
    """Run the product at each position of `loops`: sizes, with byte strides for a, b and c.

    Only a product that was prepared with Options takes `scale_b` or `terms`.
    """
    cdef Queue queue = c.storage.context.queue()
    cdef Extras extras = Extras(address(scale_a, queue), address(scale_b, queue), 0, 0, 1, 0)
    if terms is not None:
        extras.alpha, extras.beta = terms.alpha, terms.beta
        extras.addend, extras.bias = address(terms.addend, queue), address(terms.bias, queue)
    repeat_gemm(
        queue, product, loops, extras, scale_b is None and terms is None,
        a.read(queue), b.read(queue), c.write(queue), start[0], start[1], start[2],
    )


cdef size_t address(ndarray array, Queue queue) except? 0:
    return 0 if array is None else array.read(queue)


cdef int repeat_gemm(
    Queue queue, Product product, tuple loops, Extras extras, bint plain,
    size_t a, size_t b, size_t c, size_t in_a, size_t in_b, size_t in_c,
) except -1:
    cdef size_t count, a_step, b_step, c_step, i
    a, b, c = a + in_a, b + in_b, c + in_c
    if extras.addend:
        extras.addend += in_c
    if not loops and plain:
        return queue.multiply(product, a, b, c, extras.scale_a)
    if not loops:
        return queue.multiply_with(product, a, b, c, &extras)
    count, (a_step, b_step, c_step) = loops[0]
    inner = loops[1:]
    for i in range(count):
        repeat_gemm(
            queue, product, inner, extras, plain, a, b, c, i * a_step, i * b_step, i * c_step
        )
    return 0


# The rest take an array with no gaps and no negative strides.

def copy_from_host(ndarray array not None, size_t host):
    cdef Queue queue = array.storage.context.queue()
    if array.count:
        address = array.write(queue)
        queue.context.backend.upload(address, host, array.nbytes, queue.stream)
        if queue.recorder is not None:
            queue.recorder.note_upload(address, host, array.nbytes)


def copy_to_host(ndarray array not None, size_t host):
    cdef Queue queue = array.storage.context.queue()
    if array.count:
        if queue.recorder is not None:
            queue.recorder.refuse_host_read()
        queue.context.backend.download(host, array.read(queue), array.nbytes, queue.stream)


def read_flags(ndarray flags not None, error, str message):
    """Wait for a few int32 that are 0 unless something is wrong, and return them in a list.

    A graph may do this: its replays wait too, and raise `error(message)` for any other value.
    """
    cdef Queue queue = flags.storage.context.queue()
    cdef vector[int] found = vector[int](flags.count)
    address = flags.read(queue)
    queue.context.backend.download(<size_t>found.data(), address, 4 * flags.count, queue.stream)
    cdef list values = found
    if queue.recorder is not None:
        queue.recorder.note_flags(address, values, error, message)
    return values


def clear(ndarray array not None):
    cdef Queue queue = array.storage.context.queue()
    if array.count == 0:
        return
    if queue.recorder is None:
        queue.context.backend.clear(array.write(queue), array.nbytes, queue.stream)
    else:
        queue.recorder.clear(array.write(queue), array.nbytes)


def is_managed(ndarray array not None):
    return array.storage.managed


def span_to_read(ndarray array not None):
    """The address and the number of bytes that a view of any layout reaches over."""
    array.read(array.storage.context.queue())
    cdef size_t low = farthest(region_of(array), -1)
    return low, farthest(region_of(array), 1) + array.type.size - low
