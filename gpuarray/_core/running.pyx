"""Computing a pending node: what goes into its kernel, and what is stored first.

`due` tells which live nodes must be stored soon in any case, and so might as well be on the way:
none, EVERYTHING, or those that read a given storage. The caller holds the lock of fusion.pyx.
"""

from gpuarray._core.chains cimport chain_of, report
from gpuarray._core.fused_launch cimport launch, launch_if_plain
from gpuarray._core.keeping cimport is_worth_keeping
from gpuarray._core.mapping cimport MAX_INPUTS, formula_for
from gpuarray._core.pending cimport dense_node_like, live, walk_from
from gpuarray._core.regions cimport needs_temporary, ranges_meet
from gpuarray._runtime.settings cimport is_tracing

from gpuarray._kernels.specs import Expression
from gpuarray._runtime.errors import OutOfMemoryError

cdef int MOST_STEPS = 48
cdef int MOST_EFFORT = 2000  # which bounds the time to compile
cdef int MOST_SAVED = 8
cdef int MOST_INPUTS = MAX_INPUTS - MOST_SAVED

EVERYTHING = object()


cdef int store(Node root, due=None) except -1:
    """Give a value memory, in its home if it has one."""
    return 0 if launch_if_plain(root) else launch(plan_kernel(root, due, False))


cdef int write(Node root, Storage target, bint is_fresh) except -1:
    """Carry out an assignment, and store the live values that read what it overwrites."""
    cdef Walk walk = plan_kernel(root, target, is_fresh)
    cdef Node result
    if overwrites_an_input(root, walk, target):
        result, saved, walk = dense_node_like(root), walk.saved, None
        result.define(root.formula, root.name, root.arguments, root.queue)
        copying = formula_for(Expression((root.type.dtype,)), root.type.dtype)
        root.define(copying, "copy", (result,), root.queue)
        launch(walk_from(result, saved))
        walk = walk_from(root)
    return launch(walk, target)


cdef bint overwrites_an_input(Node root, Walk walk, Storage target) noexcept:
    cdef Node leaf
    for leaf in walk.leaves:
        if leaf.wrap_axis >= 0:
            if ranges_meet(leaf.region(leaf.storage), root.region(target)):
                return True
        elif needs_temporary(leaf.region(leaf.storage), root.region(target)):
            return True
    return False


cdef int store_readers(Storage storage) except -1:
    cdef Node reader
    while (reader := latest_reader(storage, ())) is not None:
        store(reader, storage)
    return 0


cdef Node latest_reader(Storage storage, apart_from):
    """Of the live values. The kernel of the latest may save earlier ones."""
    cdef Node node
    if storage.holders:
        for node in list(live)[::-1]:
            if node.home is not None and not node.assigns and node.reads(storage):
                if node not in apart_from:
                    return node
    return None


cdef Walk plan_kernel(Node root, due, bint is_fresh):
    """What the kernel of `root` is left to do, once all else is stored."""
    cdef Walk walk = partition_with_readers(root, due, is_fresh)
    if len(walk.steps) == 1 or chain_of(walk, False).is_hot(walk):
        return walk
    if is_tracing():
        report(walk, "ran", " step by step, as it is not yet worth compiling")
    walk = None  # here and below: it would keep alive what storing lets go
    try:
        store_arguments(root)
    except OutOfMemoryError:
        pass  # one kernel for the rest needs no temporaries
    return partition_with_readers(root, due, is_fresh)


cdef int store_arguments(Node root) except -1:
    for argument in root.arguments:
        if type(argument) is Node and (<Node>argument).storage is None:
            store_arguments(<Node>argument)
            launch(walk_from(<Node>argument))
    return 0


cdef Walk partition_with_readers(Node root, due, bint is_fresh):
    """An assignment's kernel must also leave no reader of its target behind."""
    cdef Walk walk = partition(root, due, is_fresh, MOST_SAVED)
    cdef Node reader
    while root.assigns and (reader := latest_reader(<Storage>due, walk.saved)) is not None:
        walk = None
        store(reader, due)
        walk = partition(root, due, is_fresh, MOST_SAVED)
    return walk


cdef Walk partition(Node root, due, bint is_fresh, int most_saved):
    """Settle which of the values below `root` that have other uses are to be kept.

    The root's kernel saves those that it can, and the others are stored now.
    """
    cdef Walk walk = walk_from(root)
    cdef Node node
    cdef bint in_passing
    if not walk.shared and len(walk.inputs) <= MOST_INPUTS:
        return walk
    cdef list shared = walk.shared[::-1], to_save = []
    walk = None
    while shared:
        node = shared.pop()
        if node.storage is not None:
            continue
        in_passing = len(to_save) < most_saved and node.has_shape_of(root)
        if is_due(node, due) or is_worth_keeping(
            node, is_fresh and node in root.arguments, in_passing
        ):
            if in_passing:
                to_save.append(node)
            else:
                store(node, due)
    return cut_to_size(root, to_save)


cdef inline bint is_due(Node node, due) noexcept:
    if due is None or node.home is None:
        return False
    return due is EVERYTHING or node.reads(<Storage>due)


cdef inline bint fits(int steps, int inputs, int effort) noexcept:
    return steps <= MOST_STEPS and inputs <= MOST_INPUTS and effort <= MOST_EFFORT


cdef int keep_small(Node root) except -1:
    if not fits(root.most_steps, root.most_inputs, root.most_effort):
        cut_to_size(root, None)
    return 0


cdef Walk cut_to_size(Node root, list to_save):
    cdef Walk walk = walk_from(root, to_save)
    cdef Node node
    while len(walk.steps) > 1 and not fits(len(walk.steps), len(walk.inputs), walk.effort):
        node, walk = best_cut(root, walk), None
        store(node)
        walk = walk_from(root, to_save)
    root.most_steps, root.most_inputs = len(walk.steps), len(walk.inputs)
    root.most_effort = walk.effort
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
