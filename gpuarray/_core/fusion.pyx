"""Deferring elementwise work, and running it before anything could tell: docs/details/fusion.md.

A storage's accessors call in here. One lock covers the graph and the launches of its nodes, so
other threads see a node as pending until its kernel is in its stream.
"""

import os

cimport cython
from fastrlock cimport rlock

from gpuarray._core.array cimport make_dense, wrap
from gpuarray._core.chains cimport Chain, chain_of, report
from gpuarray._core.keeping cimport is_worth_keeping, is_worth_storing_to_broadcast
from gpuarray._core.pending cimport Node, Walk, live, node_like, walk_from
from gpuarray._core.running cimport EVERYTHING, keep_small, partition, store, store_readers, write
from gpuarray._core.storage cimport Storage, borrow_storage, deferral
from gpuarray._runtime.settings cimport is_tracing

from gpuarray._core.chains import insist as insist_on_chains
from gpuarray._runtime.errors import OutOfMemoryError

cdef Py_ssize_t MOST_LIVE = 128
cdef size_t LARGE_ALLOCATION = 1 << 20  # worth a look at what deferred work keeps alive
cdef size_t MOST_HOARDED = 4 << 20  # of those bytes, beyond what its results would take

cdef object lock = rlock.create_fastrlock()
cdef int depth = 0
cdef Node postponed = None  # at most one assignment waits, so that none can wait for another

insist = insist_on_chains


cdef inline int enter() except -1:
    global depth
    rlock.lock_fastrlock(lock, -1, True)
    depth += 1
    return 0


cdef inline int leave() except -1:
    global depth
    depth -= 1
    return rlock.unlock_fastrlock(lock)


def renew_lock():
    global lock, depth
    lock, depth = rlock.create_fastrlock(), 0


os.register_at_fork(
    before=lambda: enter(), after_in_parent=lambda: leave(), after_in_child=renew_lock
)


# Deferring


cdef ndarray defer(Formula formula, str name, list inputs, Layout* layout, int* order, Queue queue):
    """A new array that is not empty, whose storage will get memory and values when needed."""
    cdef ndarray result = unstored_array(formula, layout, order, queue)
    cdef Node node = node_like(result)
    enter()
    try:
        define(node, formula, name, inputs, queue)
        node.attach(result.storage)
        if reads_shared(inputs):
            run(node)
    finally:
        leave()
    return result


cdef ndarray defer_roll(
    Formula copying, ndarray array, int axis, Py_ssize_t cut, Layout* layout, int* order
):
    """A copy whose position p along `axis` holds element (p + cut) mod the axis's size."""
    cdef Queue queue = array.storage.context.queue()
    cdef ndarray result = unstored_array(copying, layout, order, queue)
    cdef Node node = node_like(result), source
    enter()
    try:
        limit_live(queue)
        source = stored_node(array)
        source.wrap_axis, source.wrap_cut = axis, cut
        node.define(copying, "roll", (source,), queue)
        node.attach(result.storage)
        if is_shared(array.storage):
            run(node)
    finally:
        leave()
    return result


cdef int assign(Formula formula, str name, list inputs, ndarray out, Queue queue) except -1:
    """out[...] = formula(inputs), where `out` is not empty."""
    global postponed
    cdef Storage target = out.storage
    cdef Node node = node_like(out), former
    cdef bint may_wait = not is_shared(target) and not reads_shared(inputs), is_read
    enter()
    try:
        former = <Node>target.pending
        if former is not None and (former.assigns or former.queue is not queue or not may_wait):
            run(former)
        former, is_read = None, target.holders > 0
        define(node, formula, name, inputs, queue)
        target.stamp, target.origin = 0, None
        if target.pending is not None:
            return node.attach(target)  # it has no views, so this is simply its next value
        node.assigns = True
        if not (is_read and may_wait):
            run_assignment_from(target)
            return write(node, target, True)
        # In `x += f(x)` the right side reads x, and would have to be stored before x changes if
        # the program kept it. A moment later, a mere temporary is gone.
        if postponed is not None:
            run(postponed)
        postponed = node
        return node.attach(target)
    finally:
        leave()


cdef ndarray unstored_array(Formula formula, Layout* layout, int* order, Queue queue):
    cdef Storage storage = borrow_storage(queue, 0, None)
    storage.managed = queue.context.wants_managed()
    storage.end = make_dense(layout, formula.output.size, order)
    return wrap(storage, formula.output, layout)


cdef int define(Node node, Formula formula, str name, list inputs, Queue queue) except -1:
    limit_live(queue)
    cdef list arguments = [
        argument_for(<ndarray>operand, node.count, queue) if type(operand) is ndarray else operand
        for operand in inputs
    ]
    node.define(formula, name, tuple(arguments), queue)
    return keep_small(node)


cdef Node argument_for(ndarray array, Py_ssize_t count, Queue queue):
    """`count` is the number of results that it is broadcast to."""
    cdef Node node = <Node>array.storage.pending
    if node is None or node.assigns or node.queue is not queue:
        return stored_node(array)
    if is_worth_storing_to_broadcast(node, count):
        return stored_node(array)
    return node


cdef Node stored_node(ndarray array):
    cdef Node node = node_like(array)
    if array.storage.pending is not None:
        run(<Node>array.storage.pending)
    node.lie_in(array.storage)
    return node


cdef inline bint is_shared(Storage storage) noexcept:
    """Whether another library may use it at any time."""
    return storage.shared or storage.lender is not None


cdef bint reads_shared(list inputs) noexcept:
    for operand in inputs:
        if type(operand) is ndarray and is_shared((<ndarray>operand).storage):
            return True
    return False


# Running


cdef int run(Node node, due=None) except -1:
    """Launch a node, unless it is no longer live. `due` is as in running.pyx."""
    global postponed
    cdef Storage home = node.home
    if home is None:
        return 0
    if not node.assigns:
        return store(node, due)
    write(node, home, False)
    postponed = None
    return 0


cdef int run_assignment_from(Storage storage) except -1:
    """The postponed one, if it reads `storage`."""
    return run(postponed) if postponed is not None and postponed.reads(storage) else 0


cdef int settle(Storage storage, bint writing) except -1:
    cdef Node node
    enter()
    try:
        node = <Node>storage.pending
        if node is not None:
            run_with_room(node)
        node = None
        if writing:
            run_assignment_from(storage)
            store_readers(storage)
    finally:
        leave()
    return 0


cdef int abandon(Storage storage) except -1:
    """Its last array is gone. This takes no lock, since any code may drop an array."""
    global postponed
    if storage.pending is postponed:
        postponed = None
    return (<Node>storage.pending).detach()


def evaluate(*arrays):
    """Launch the deferred work that these arrays stand for, without waiting for it.

    They may be nested in lists, tuples and dicts. With none, launch all that is deferred.
    """
    if not arrays:
        flush()
    for array in arrays:
        evaluate_nested(array)


cdef int evaluate_nested(value) except -1:
    if type(value) is ndarray:
        if (<ndarray>value).storage.pending is not None:
            settle((<ndarray>value).storage, False)
    elif isinstance(value, (list, tuple, dict)):
        if value:
            evaluate(*(value.values() if isinstance(value, dict) else value))
    elif hasattr(value, "_codes"):  # a quantized array
        evaluate_nested(value._codes)
    elif not (value is None or isinstance(value, (int, float, complex)) or hasattr(value, "shape")):
        raise TypeError(f"evaluate() takes arrays, not {type(value).__name__}")
    return 0


def flush(Queue queue=None):
    """Launch all that is live, or all that was deferred on `queue`."""
    cdef Node node
    if not live:
        return
    enter()
    try:
        nodes = list(live)
        while nodes:
            node = nodes.pop()  # the latest first, whose kernel may save earlier ones
            if node.queue is queue or (queue is None and may_run(node)):
                run_with_room(node, EVERYTHING)
    finally:
        leave()


cdef bint may_run(Node node) except -1:
    """What another thread is recording is left to that thread."""
    return node.queue.recorder is None or node.queue is node.queue.context.queue()


# Limits on what is kept


cdef int limit_live(Queue queue) except -1:
    cdef Node node
    if len(live) >= MOST_LIVE:
        for node in list(live):
            if node.queue is queue and try_to_run(node):
                break
    return 0


cdef bint try_to_run(Node node) except -1:
    """For work that nobody has asked for yet. Its error can wait for whoever does."""
    try:
        run(node)
    except OutOfMemoryError:
        return False
    return True


cdef int run_with_room(Node node, due=None) except -1:
    if node.home is not None and not node.assigns and node.nbytes() >= LARGE_ALLOCATION:
        free_hoards(node.queue, MOST_HOARDED)
    try:
        return run(node, due)
    except OutOfMemoryError:
        if not free_hoards(node.queue, 0):
            raise
    return run(node, due)


cdef bint make_room(Queue queue, size_t nbytes, bint pressed) except -1:
    """Called before an allocation, and again, `pressed`, if that fails."""
    if not live or (nbytes < LARGE_ALLOCATION and not pressed):
        return False
    enter()
    try:
        return free_hoards(queue, 0 if pressed else MOST_HOARDED)
    finally:
        leave()


def release_hoards(Queue queue not None):
    make_room(queue, 0, True)


cdef bint free_hoards(Queue queue, size_t allowed) except -1:
    """Run the nodes that keep alive more than they would take. Says whether there were any."""
    cdef size_t total = 0
    cdef bint freed = False
    cdef Node node
    if depth > 1:
        return False  # the graph is in use
    cdef list hoarders = []
    for node in list(live):
        if node.queue.context is queue.context and may_run(node) and (excess := excess_of(node)):
            total += excess
            hoarders.append(node)
    while hoarders and total > allowed:
        node = hoarders.pop(0)
        freed |= excess_of(node) and try_to_run(node)
    return freed


cdef size_t excess_of(Node node) except? 0:
    if node.home is None:
        return 0
    cdef size_t hoarded = walk_from(node).bytes_hoarded()
    return hoarded - min(hoarded, 0 if node.assigns else node.nbytes())


deferral.settle, deferral.abandon, deferral.make_room = settle, abandon, make_room


# Kernels of other families


@cython.final
cdef class Fused:
    """A pending array as an expression of Scalars and stored arrays, which broadcast to it."""

    cdef readonly Chain key
    cdef readonly list inputs
    cdef Walk walk
    cdef object verdict

    @property
    def expression(self):
        return self.key.expression()

    @property
    def hot(self):
        """Whether it repays a kernel of its own."""
        if self.verdict is None:
            self.verdict = self.key.is_hot(self.walk)
        return self.verdict

    def report(self, str name):
        if is_tracing():
            report(self.walk, "fused", f" into {name}")


def consume(ndarray array not None, consumer):
    """`consumer(fused)`, which launches what it will with the inputs, or declines with None.

    The result is None as well if the array is not pending, or is better stored.
    """
    cdef Fused fused
    if array.storage.pending is None:
        return None
    enter()
    try:
        fused = unfold(array)
        result = None if fused is None else consumer(fused)
        if result is not None:
            fused.walk.count_computed()
        return result
    finally:
        leave()


cdef Fused unfold(ndarray array):
    cdef Node node = <Node>array.storage.pending, leaf
    cdef Storage overwritten = None if postponed is None else postponed.home
    if node is None or node.assigns or node.queue is not array.storage.context.queue():
        return None
    if overwritten is not None and node.reads(overwritten):
        return None  # an array's accessor would give the new values, and the node reads the old
    cdef Walk walk = partition(node, None, True, 0)
    for leaf in walk.leaves:
        if leaf.wrap_axis >= 0:
            return None
    if is_worth_keeping(node, True, False):
        return None
    cdef Fused fused = Fused.__new__(Fused)
    fused.key, fused.walk = chain_of(walk, True), walk
    fused.inputs = [(<Node>x).as_array() if type(x) is Node else x for x in walk.inputs]
    return fused
