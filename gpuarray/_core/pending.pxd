cimport cython
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from gpuarray._core.array cimport ndarray
from gpuarray._core.element cimport ElementType
from gpuarray._core.mapping cimport MAX_FUSED_NDIM, Formula
from gpuarray._core.regions cimport Region
from gpuarray._core.storage cimport Storage
from gpuarray._runtime.context cimport Queue


@cython.final
cdef class Node:
    cdef ElementType type
    cdef int rank
    cdef Py_ssize_t count, offset
    cdef Py_ssize_t dims[MAX_FUSED_NDIM]
    cdef Py_ssize_t steps[MAX_FUSED_NDIM]
    cdef int consumers  # how often it is an argument

    # Once it is stored.
    cdef Storage storage
    cdef int wrap_axis  # as in Work
    cdef Py_ssize_t wrap_cut

    # Until then.
    cdef Formula formula
    cdef tuple arguments  # nodes and Scalars
    cdef str name
    cdef Queue queue
    cdef Storage home  # where it will lie, for as long as an array can see that
    cdef bint assigns  # its home has other values, which it is to overwrite
    cdef int computed  # times that it was, on the way to something else
    cdef int most_steps, most_inputs, most_effort  # bounds on what a Walk would find

    # The marks of the latest walk.
    cdef uint64_t epoch
    cdef int visits, code
    cdef bint is_saved, exposed

    cdef int define(self, Formula formula, str name, tuple arguments, Queue queue) except -1
    cdef int attach(self, Storage home) except -1
    cdef int detach(self) except -1
    cdef int lie_in(self, Storage storage) except -1
    cdef void drop_arguments(self) noexcept
    cdef bint reads(self, Storage storage) noexcept
    cdef Region region(self, Storage storage) noexcept
    cdef bint has_shape_of(self, Node other) noexcept
    cdef size_t nbytes(self) noexcept
    cdef ndarray as_array(self)
    cdef str describe(self)


@cython.final
cdef class Walk:
    cdef list steps  # the nodes to compute, each after its arguments
    cdef list inputs  # the Scalars, and the stored nodes less those that repeat another
    cdef list leaves  # all the stored nodes
    cdef list saved  # the steps below the root that the kernel stores as well
    cdef list shared  # the other ones that something else can still ask for
    cdef list own_leaves  # those that nothing but the root needs
    cdef vector[int] wiring
    cdef int effort, computed

    cdef int visit(self, Node node, list to_save) except -1
    cdef int number_leaf(self, Node leaf) except -1
    cdef int find_shared(self) except -1
    cdef void count_computed(self) noexcept
    cdef size_t bytes_read(self) noexcept
    cdef size_t bytes_hoarded(self) noexcept


# A value's code in a walk's wiring is its number among the inputs or steps, times KINDS, plus:
cdef enum:
    ARRAY_INPUT = 0
    SCALAR_INPUT = 1
    STEP = 2
    KINDS = 3

cdef dict live

cdef Node node_like(ndarray array)
cdef Node dense_node_like(Node model)
cdef Walk walk_from(Node root, list to_save=*)
