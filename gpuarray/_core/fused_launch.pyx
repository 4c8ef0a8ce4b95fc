"""Launching the kernel of a walk, and finding memory for what it stores."""

from gpuarray._core.chains cimport chain_of, report
from gpuarray._core.element cimport Scalar
from gpuarray._core.mapping cimport Formula, Work, run_work
from gpuarray._core.operands cimport set_array, set_scalar
from gpuarray._core.regions cimport same_elements
from gpuarray._core.storage cimport borrow_storage, give_memory
from gpuarray._runtime.context cimport Queue
from gpuarray._runtime.settings cimport is_tracing

from gpuarray._runtime.errors import DeviceError, OutOfMemoryError


cdef int launch(Walk walk, Storage target=None) except -1:
    """Store the root, or assign it to `target`. If that fails, every node is as it was."""
    cdef Node root = <Node>walk.steps[-1], node = root
    cdef list stored = walk.saved + [root] if target is None else walk.saved
    cdef list homes = [home_of(each) for each in stored], places = []
    cdef Storage home, place
    try:
        for node, home in zip(stored, homes):
            places.append(place_for(node, home, walk, places, target))
        node = root
        place = places[-1] if target is None else target
        if len(walk.steps) == 1:
            start_kernel(root.formula, root.arguments, root, place, None, None)
        else:
            formula = chain_of(walk, False).formula()
            start_kernel(formula, tuple(walk.inputs), root, place, walk.saved, places)
    except (OutOfMemoryError, DeviceError) as error:
        raise blamed_on(node, error) from None
    for node, home, place in zip(stored, homes, places):
        if place is not home:
            home.take_memory(place)
        node.lie_in(home)
    if target is not None:
        root.detach()
        root.drop_arguments()
    walk.count_computed()
    if len(walk.steps) > 1 and is_tracing():
        report(walk, "fused", " into one kernel")
    return 0


cdef bint launch_if_plain(Node root) except -1:
    """One step on arrays that the program still has needs no walk, which is much of the cost."""
    cdef Storage home = root.home
    if home is None:
        return False
    for argument in root.arguments:
        if type(argument) is Node:
            if (<Node>argument).storage is None or (<Node>argument).storage.arrays == 0:
                return False
    try:
        if home.block == NULL:
            give_memory(home)
        start_kernel(root.formula, root.arguments, root, home, None, None)
    except (OutOfMemoryError, DeviceError) as error:
        raise blamed_on(root, error) from None
    root.lie_in(home)
    return True


cdef blamed_on(Node node, error):
    return type(error)(
        f"{error}. It came from an earlier {node.name}, of {node.describe()}, which was "
        "deferred; GPUARRAY_FUSE=0 raises such errors at the call"
    )


cdef Storage home_of(Node node):
    cdef Storage home = node.home
    if home is None:
        home = borrow_storage(node.queue, 0, None)
        home.end, home.managed = node.nbytes(), node.queue.context.wants_managed()
    return home


cdef Storage place_for(Node node, Storage home, Walk walk, list taken, Storage target):
    """Where to write a value: over an input that nothing will read again, or else in its home."""
    cdef Node leaf
    if home.block != NULL:
        return home  # from a launch that failed
    if node.queue.recorder is None:  # a replay would read its inputs again
        for leaf in walk.own_leaves:
            if leaf.storage.managed == home.managed and is_spent(leaf.storage, node, walk):
                if leaf.storage is not target and leaf.storage not in taken:
                    return leaf.storage
    give_memory(home)
    return home


cdef bint is_spent(Storage storage, Node result, Walk walk) noexcept:
    cdef int harmless = 0
    cdef Node leaf
    if storage.arrays or storage.shared or storage.block == NULL:
        return False
    if <size_t>storage.end != result.nbytes() or storage.home is not result.queue:
        return False
    for leaf in walk.own_leaves:
        if leaf.storage is storage and leaf.wrap_axis < 0:
            harmless += same_elements(leaf.region(storage), result.region(storage))
    return harmless == storage.holders


cdef int start_kernel(
    Formula formula, tuple inputs, Node root, Storage place, list saved, list places
) except -1:
    """The root goes to `place`, and any `saved` steps to the first of `places`."""
    cdef Node node
    cdef Queue queue = root.queue
    cdef Work work
    cdef int i = 0, axis, number
    work.ndim = root.rank
    for axis in range(root.rank):
        work.shape[axis] = root.dims[axis]
    for operand in inputs:
        if type(operand) is Node:
            node = <Node>operand
            node.storage.order_read(queue)
            set_array(&work, i, node.region(node.storage))
            if node.wrap_axis >= 0:
                work.wrap_axis[i] = node.wrap_axis + root.rank - node.rank
                work.wrap_cut[i] = node.wrap_cut
        else:
            set_scalar(&work, i, <Scalar>operand)
        i += 1
    for number in range(len(saved) if saved else 0):
        (<Storage>places[number]).order_write(queue)
        set_array(&work, i, (<Node>saved[number]).region(<Storage>places[number]))
        i += 1
    place.order_write(queue)
    set_array(&work, i, root.region(place))
    work.inputs = i
    return run_work(formula, &work, root.count, queue)
