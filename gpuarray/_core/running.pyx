"""Computing a pending node: what goes into its kernel, and what is stored first.

The caller holds the lock of fusion.pyx. Whatever fails leaves each node pending or stored.
"""

from gpuarray._core.chains cimport chain_of, report
from gpuarray._core.element cimport Scalar
from gpuarray._core.mapping cimport MAX_INPUTS, Formula, Work, formula_for, run_work
from gpuarray._core.operands cimport set_array, set_scalar
from gpuarray._core.pending cimport dense_node_like, walk_from
from gpuarray._core.regions cimport needs_temporary, ranges_meet, same_elements
from gpuarray._core.storage cimport borrow_storage, give_memory
from gpuarray._runtime.settings cimport is_tracing

from gpuarray._kernels import effort
from gpuarray._kernels.specs import Expression
from gpuarray._runtime.errors import DeviceError, OutOfMemoryError

cdef int MOST_STEPS = 48
cdef int MOST_EFFORT = 2000  # which bounds the time to compile
cdef size_t LARGE_BYTES = 1 << 20  # from here on, a value costs more to move than to launch
cdef double EFFORT_OF_A_BYTE = effort.EFFORT_OF_A_BYTE


cdef inline bint fits(int steps, int inputs, int effort) noexcept:
    return steps <= MOST_STEPS and inputs <= MAX_INPUTS and effort <= MOST_EFFORT


cdef int keep_small(Node root) except -1:
    if not fits(root.most_steps, root.most_inputs, root.most_effort):
        cut_to_size(root)
    return 0


cdef Walk cut_to_size(Node root):
    cdef Walk walk = walk_from(root)
    cdef Node node
    while len(walk.steps) > 1 and not fits(len(walk.steps), len(walk.inputs), walk.effort):
        node, walk = best_cut(root, walk), None
        store(node)
        walk = walk_from(root)
    root.most_steps, root.most_effort = len(walk.steps), walk.effort
    root.most_inputs = len(walk.inputs)
    return walk


cdef Node best_cut(Node root, Walk walk):
    """A value that the program has named, if there is one. A loop is then cut at the same point
    of its body each time, and needs one kernel.
    """
    cdef Node node, largest = None
    for node in reversed(walk.shared):
        if node.home is not None and node not in root.arguments:
            return node
    for node in walk.steps:
        if node in root.arguments:
            if largest is None or node.most_steps > largest.most_steps:
                largest = node
    return largest


cdef Walk store_what_is_shared(Node root, bint has_fresh_operands):
    """Store the values below `root` that are cheaper kept than computed again for other uses.

    Operands are fresh during the call that they were given to: they may be mere temporaries.
    """
    cdef Walk walk = walk_from(root)
    cdef Node node
    if not walk.shared and len(walk.inputs) <= MAX_INPUTS:
        return walk
    cdef list shared = walk.shared[::-1]
    walk = None  # it would keep alive what storing lets go
    while shared:
        node = shared.pop()
        if node.storage is None and is_cheaper_stored(
            node, walk_from(node), has_fresh_operands and node in root.arguments
        ):
            store(node)
    return cut_to_size(root)


cdef bint is_cheaper_stored(Node node, Walk walk, bint is_fresh) except -1:
    """Nothing tells how often it will be used, so it goes by how often it has been."""
    cdef double kept = <double>node.count * max(node.type.size, 4)  # bytes to write, and to read
    cdef double again = max(walk.bytes_read(), walk.effort / EFFORT_OF_A_BYTE * node.count)
    cdef bint is_large = node.nbytes() >= LARGE_BYTES
    cdef Node step
    if is_large and 2 * again < kept:
        # It spreads small inputs over a large shape, and is cheaper to compute than to read.
        for step in walk.steps:
            step.computed = 0
        return False
    if walk.computed >= 2:
        return True  # or a loop's variable would be computed from ever further back
    if is_fresh and node.computed == 0:
        return False
    if walk.computed == 0:
        return is_large and again > 5 * kept  # most named values are used only once
    return again > 2.25 * kept  # as writing it and reading it back costs twice its size


cdef void count_computed(Walk walk) noexcept:
    for node in walk.steps:
        (<Node>node).computed += 1


cdef Walk plan_kernel(Node root, bint has_fresh_operands):
    """What the kernel of `root` is left to do, once all else is stored."""
    cdef Walk walk = store_what_is_shared(root, has_fresh_operands)
    if len(walk.steps) == 1 or chain_of(walk, False).is_hot(walk):
        return walk
    if is_tracing():
        report(walk, "ran", " step by step, as it is not yet worth compiling")
    walk = None
    try:
        store_arguments(root)
    except OutOfMemoryError:
        pass  # one kernel for the rest needs no temporaries
    return cut_to_size(root)


cdef int store_arguments(Node root) except -1:
    for argument in root.arguments:
        if type(argument) is Node and (<Node>argument).storage is None:
            store_arguments(<Node>argument)
            launch_new(<Node>argument, walk_from(<Node>argument))
    return 0


cdef int store(Node root) except -1:
    """Give a value memory, in its home if it has one."""
    return launch_new(root, plan_kernel(root, False))


cdef int launch_new(Node root, Walk walk) except -1:
    cdef Storage home = root.home, donor = None
    if home is None:
        home = borrow_storage(root.queue, 0, None)
        home.end = root.nbytes()
    if home.block == NULL:
        donor = spent_input(root, walk)
    launch(root, walk, home if donor is None else donor)
    if donor is not None:
        home.take_memory(donor)
    root.lie_in(home)
    return finish(walk)


cdef Storage spent_input(Node root, Walk walk):
    """A storage that the result can overwrite, as nothing else will ever read it."""
    cdef Node leaf, other
    cdef Storage storage
    cdef int harmless
    if root.queue.recorder is not None:
        return None  # a replay reads its inputs again
    for leaf in walk.own_leaves:
        storage = leaf.storage
        if (
            storage.arrays == 0
            and <size_t>storage.end == root.nbytes()
            and storage.home is root.queue
            and storage.block != NULL
            and not storage.shared
        ):
            harmless = 0
            for other in walk.own_leaves:
                if other.storage is storage and other.wrap_axis < 0:
                    harmless += same_elements(other.region(storage), root.region(storage))
            if harmless == storage.holders:
                return storage
    return None


cdef int write(Node root, Storage target, bint has_fresh_operands) except -1:
    """Carry out an assignment, once the other readers of `target` have run."""
    cdef Walk walk = plan_kernel(root, has_fresh_operands)
    cdef Node result
    if overwrites_an_input(root, walk, target):
        result = dense_node_like(root)
        result.define(root.formula, root.name, root.arguments, root.queue)
        copying = formula_for(Expression((root.type.dtype,)), root.type.dtype)
        root.define(copying, "copy", (result,), root.queue)
        launch_new(result, walk_from(result))
        walk = walk_from(root)
    launch(root, walk, target)
    root.detach()
    root.drop_arguments()
    return finish(walk)


cdef bint overwrites_an_input(Node root, Walk walk, Storage target) noexcept:
    cdef Node leaf
    for leaf in walk.leaves:
        if leaf.wrap_axis >= 0:
            if ranges_meet(leaf.region(leaf.storage), root.region(target)):
                return True
        elif needs_temporary(leaf.region(leaf.storage), root.region(target)):
            return True
    return False


cdef int launch(Node root, Walk walk, Storage target) except -1:
    cdef bint is_fused = len(walk.steps) > 1
    cdef Formula formula = chain_of(walk, False).formula() if is_fused else root.formula
    cdef Node leaf
    cdef Work work
    cdef int axis
    work.inputs, work.ndim = 0, root.rank
    for axis in range(root.rank):
        work.shape[axis] = root.dims[axis]
    try:
        if target.address == 0:
            give_memory(target)
        for operand in walk.inputs if is_fused else root.arguments:
            if type(operand) is Node:
                leaf = <Node>operand
                leaf.storage.order_read(root.queue)
                set_array(&work, work.inputs, leaf.region(leaf.storage))
                if leaf.wrap_axis >= 0:
                    work.wrap_axis[work.inputs] = leaf.wrap_axis + root.rank - leaf.rank
                    work.wrap_cut[work.inputs] = leaf.wrap_cut
            else:
                set_scalar(&work, work.inputs, <Scalar>operand)
            work.inputs += 1
        target.order_write(root.queue)
        set_array(&work, work.inputs, root.region(target))
        return run_work(formula, &work, root.count, root.queue)
    except (OutOfMemoryError, DeviceError) as error:
        raise type(error)(
            f"{error}. It came from an earlier {root.name}, of {root.describe()}, which was "
            "deferred; GPUARRAY_FUSE=0 raises such errors at the call"
        ) from None


cdef int finish(Walk walk) except -1:
    count_computed(walk)
    if len(walk.steps) > 1 and is_tracing():
        report(walk, "fused", " into one kernel")
    return 0
