"""The graph of deferred elementwise work.

A node is a value that never changes: it is stored, or is a formula of other nodes. Its geometry is
copied from an array, so that nothing later done to that array alters it. A pending node is *live*
while it has a home. One without is computed only inside those that use it.
"""

cimport cython
from libc.stdlib cimport labs
from libc.string cimport memcmp

from gpuarray._core.array cimport Layout, wrap
from gpuarray._core.mapping cimport MAX_INPUTS_AT_ANY_RANK
from gpuarray._core.regions cimport same_elements

live = {}  # the live nodes are its keys, oldest first

cdef uint64_t epoch = 0


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Node:
    def __dealloc__(self):
        self.drop_arguments()
        if self.storage is not None:
            self.storage.holders -= 1

    cdef int define(self, Formula formula, str name, tuple arguments, Queue queue) except -1:
        cdef Node node
        self.most_steps, self.most_inputs, self.most_effort = 1, 0, formula.effort
        for argument in arguments:
            if type(argument) is Node:
                node = <Node>argument
                node.consumers += 1
                if node.storage is None:
                    self.most_steps += node.most_steps
                    self.most_inputs += node.most_inputs
                    self.most_effort += node.most_effort
                    continue
            self.most_inputs += 1
        self.drop_arguments()
        self.formula, self.name, self.arguments, self.queue = formula, name, arguments, queue
        return 0

    cdef int attach(self, Storage home) except -1:
        """Become what `home` will hold, in place of any other node."""
        cdef Node former = <Node>home.pending
        live[self] = None
        self.home, home.pending = home, self
        if former is not None:
            former.home = None
            del live[former]
        return 0

    cdef int detach(self) except -1:
        cdef Storage home = self.home
        if home is not None:
            self.home, home.pending = None, None
            del live[self]
        return 0

    cdef int lie_in(self, Storage storage) except -1:
        self.storage = storage
        storage.holders += 1
        self.detach()
        self.drop_arguments()
        return 0

    cdef void drop_arguments(self) noexcept:
        if self.arguments is not None:
            for argument in self.arguments:
                if type(argument) is Node:
                    (<Node>argument).consumers -= 1
            self.arguments = None

    cdef bint reads(self, Storage storage) noexcept:
        global epoch
        epoch += 1
        return reaches(self, storage)

    cdef Region region(self, Storage storage) noexcept:
        cdef size_t address = storage.address + self.offset
        return Region(address, self.type.size, self.rank, &self.dims[0], &self.steps[0])

    cdef bint has_shape_of(self, Node other) noexcept:
        cdef size_t size = self.rank * sizeof(Py_ssize_t)
        return self.rank == other.rank and memcmp(self.dims, other.dims, size) == 0

    cdef size_t nbytes(self) noexcept:
        return self.count * self.type.size

    cdef ndarray as_array(self):
        cdef Layout layout
        cdef int axis
        layout.ndim = self.rank
        for axis in range(self.rank):
            layout.shape[axis], layout.strides[axis] = self.dims[axis], self.steps[axis]
        cdef ndarray array = wrap(self.storage, self.type, &layout)
        array.offset = self.offset
        return array

    cdef str describe(self):
        return f"{self.type.dtype} {tuple([self.dims[axis] for axis in range(self.rank)])}"


cdef bint reaches(Node node, Storage storage) noexcept:
    if node.storage is not None:
        return node.storage is storage
    if node.epoch != epoch:
        node.epoch = epoch
        for argument in node.arguments:
            if type(argument) is Node and reaches(<Node>argument, storage):
                return True
    return False


cdef Node node_like(ndarray array):
    cdef Node node = Node.__new__(Node)
    cdef int axis
    node.type, node.rank, node.count = array.type, array.rank, array.count
    node.offset, node.wrap_axis = array.offset, -1
    for axis in range(array.rank):
        node.dims[axis], node.steps[axis] = array.dims[axis], array.steps[axis]
    return node


cdef Node dense_node_like(Node model):
    """With no gaps, and its axes in the same order in memory."""
    cdef Node node = Node.__new__(Node)
    cdef int axis, other
    node.type, node.rank, node.count, node.wrap_axis = model.type, model.rank, model.count, -1
    for axis in range(model.rank):
        node.dims[axis], node.steps[axis] = model.dims[axis], model.type.size
        for other in range(model.rank):
            if labs(model.steps[other]) < labs(model.steps[axis]) + (other > axis):
                node.steps[axis] *= model.dims[other]
    return node


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Walk:
    """All that one kernel would do to compute a node.

    `wiring` has, for each step, twice its formula's number, plus 1 if it is saved, and then the
    code of each argument.
    """

    cdef int visit(self, Node node, list to_save) except -1:
        cdef int codes[MAX_INPUTS_AT_ANY_RANK]
        cdef int count = 0, i
        if node.epoch == epoch:
            node.visits += 1
            return node.code
        node.epoch, node.visits, node.exposed = epoch, 1, False
        if node.storage is not None:
            self.leaves.append(node)
            node.code = self.number_leaf(node) * KINDS + ARRAY_INPUT
            return node.code
        for argument in node.arguments:
            if type(argument) is Node:
                codes[count] = self.visit(<Node>argument, to_save)
            else:
                codes[count] = len(self.inputs) * KINDS + SCALAR_INPUT
                self.inputs.append(argument)
            count += 1
        node.is_saved = to_save is not None and node in to_save
        if node.is_saved:
            self.saved.append(node)
        self.wiring.push_back(2 * node.formula.number + node.is_saved)
        for i in range(count):
            self.wiring.push_back(codes[i])
        self.effort += node.formula.effort
        self.computed = max(self.computed, node.computed)
        node.code = len(self.steps) * KINDS + STEP
        self.steps.append(node)
        return node.code

    cdef int number_leaf(self, Node leaf) except -1:
        cdef Node other
        cdef int number
        for number in range(len(self.inputs)):
            if type(self.inputs[number]) is Node:
                other = <Node>self.inputs[number]
                if (
                    other.storage is leaf.storage
                    and other.type is leaf.type
                    and other.wrap_axis == leaf.wrap_axis
                    and other.wrap_cut == leaf.wrap_cut
                    and same_elements(other.region(leaf.storage), leaf.region(leaf.storage))
                ):
                    return number
        self.inputs.append(leaf)
        return len(self.inputs) - 1

    cdef int find_shared(self) except -1:
        cdef Node node
        cdef int i
        for i in range(len(self.steps) - 2, -1, -1):
            node = <Node>self.steps[i]
            if node.is_saved:
                continue
            if node.home is not None or node.consumers > node.visits:
                self.shared.insert(0, node)
                node.exposed = True
            if node.exposed:
                for argument in node.arguments:
                    if type(argument) is Node:
                        (<Node>argument).exposed = True
        for node in self.leaves:
            if not node.exposed and node.consumers == node.visits:
                self.own_leaves.append(node)
        return 0

    cdef void count_computed(self) noexcept:
        for node in self.steps:
            (<Node>node).computed += 1

    cdef size_t bytes_read(self) noexcept:
        """Views of one storage are taken to share what they read, as those of a stencil do."""
        cdef size_t total = 0, size
        cdef Node leaf
        cdef int i, axis
        for i in range(len(self.leaves)):
            if is_first_in_its_storage(self.leaves, i):
                leaf = <Node>self.leaves[i]
                size = leaf.type.size
                for axis in range(leaf.rank):
                    size *= leaf.dims[axis] if leaf.steps[axis] else 1
                total += size
        return total

    cdef size_t bytes_hoarded(self) noexcept:
        """Of the storages that only deferred work keeps alive."""
        cdef size_t total = 0
        cdef int i
        for i in range(len(self.leaves)):
            storage = (<Node>self.leaves[i]).storage
            if storage.arrays == 0 and is_first_in_its_storage(self.leaves, i):
                total += storage.end
        return total


cdef bint is_first_in_its_storage(list leaves, int position) noexcept:
    cdef int i
    for i in range(position):
        if (<Node>leaves[i]).storage is (<Node>leaves[position]).storage:
            return False
    return True


cdef Walk walk_from(Node root, list to_save=None):
    global epoch
    cdef Walk walk = Walk.__new__(Walk)
    walk.steps, walk.saved, walk.shared = [], [], []
    walk.inputs, walk.leaves, walk.own_leaves = [], [], []
    walk.wiring.reserve(64)
    epoch += 1  # and no other code runs, not even the collector's, until the marks have been read
    walk.visit(root, to_save)
    walk.find_shared()
    return walk
