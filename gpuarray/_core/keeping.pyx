"""Whether a pending value that is used more than once is better stored or computed each time."""

from gpuarray._core.pending cimport Walk, walk_from

from gpuarray._kernels import effort

cdef double EFFORT_OF_A_BYTE = effort.EFFORT_OF_A_BYTE
cdef size_t LARGE_BYTES = 1 << 20  # from here on, a value costs more to move than to launch
cdef Py_ssize_t FEW_ELEMENTS = 1 << 15  # for which any arithmetic costs less than a launch
cdef int SLIGHT_EFFORT = 16  # hidden by the traffic of the elements that it is repeated for


cdef bint is_worth_keeping(Node node, bint is_fresh, bint in_passing) except -1:
    """For a value that a kernel is about to use, and that something else can still ask for.

    Nothing tells how often it will, so this goes by how often it has. An operand `is_fresh` during
    the call that it was given to, and is then most often a mere temporary. To store `in_passing`
    takes no kernel of its own.
    """
    cdef Walk walk = walk_from(node)
    cdef double size = <double>node.count * max(node.type.size, 4)  # masks gain less by it
    cdef double cost = max(walk.bytes_read(), walk.effort / EFFORT_OF_A_BYTE * node.count) / size
    cdef bint is_large = node.nbytes() >= LARGE_BYTES
    if is_large and cost < 0.5:
        # It spreads small inputs over a large shape, and is cheaper to compute than to read.
        for step in walk.steps:
            (<Node>step).computed = 0
        return False
    if walk.computed >= 2:
        return True  # or a loop's variable would be computed from ever further back
    if is_fresh and node.computed == 0:
        return False
    if not is_large:
        return in_passing or walk.computed > 0
    # A write and a later read cost 2. Most values that have not been used yet are used only once.
    if in_passing:
        return cost > (1.75 if walk.computed else 3.5)
    return cost > (2.25 if walk.computed else 5)


cdef bint is_worth_storing_to_broadcast(Node node, Py_ssize_t count) except -1:
    """To `count` elements, each of which would compute it again."""
    return count > max(node.count, FEW_ELEMENTS) and walk_from(node).effort > SLIGHT_EFFORT
