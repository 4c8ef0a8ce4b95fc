"""The array class: its geometry, and methods that call upward to the routines."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.number cimport PyIndex_Check
from cpython.object cimport Py_EQ, Py_NE
from cpython.pyport cimport PY_SSIZE_T_MAX

from gpuarray._core.element cimport element_type
from gpuarray._core.regions cimport ranges_meet
from gpuarray._core.storage cimport allocate_storage, deferral
from gpuarray._runtime.context cimport Context

from operator import index as as_index
from types import GenericAlias

from gpuarray._core.flags import Flags

# What the methods call, by name. The layers above fill it when they are imported.
upward = {}


def register(**functions):
    upward.update(functions)


@cython.final
@cython.no_gc
@cython.freelist(32)
cdef class ndarray:
    """An n-dimensional array on a device, with NumPy's rules."""

    def __init__(self, shape, dtype=float, *, order="C"):
        """The same as `empty`."""
        if self.storage is not None:
            raise TypeError("an array cannot be initialized twice")
        cdef ndarray made = upward["empty"](shape, dtype, order)
        self.storage, self.type, self.writeable = made.storage, made.type, True
        self.storage.arrays += 1
        take_geometry(self, made)

    def __dealloc__(self):
        if self.dims != self.inline_geometry:
            PyMem_Free(self.dims)
        if self.storage is not None:
            self.storage.arrays -= 1
            if self.storage.arrays == 0 and self.storage.pending is not None:
                deferral.abandon(self.storage)

    cdef size_t read(self, Queue queue) except? 0:
        return self.storage.read(queue) + self.offset

    cdef size_t write(self, Queue queue) except? 0:
        return self.storage.write(queue) + self.offset

    cdef ndarray viewed(self, Layout* layout, Py_ssize_t offset, ElementType type):
        # A value never changes, so whatever would be a view of it is a view of a copy.
        cdef ndarray source = self.copy() if self.is_value else self
        if source.storage.pending is not None:
            deferral.settle(source.storage, False)
        cdef ndarray view = wrap(source.storage, type, layout)
        view.offset = source.offset + offset
        view.writeable = source.writeable
        view.owner = source if source.owner is None else source.owner
        return view

    # For the layers above.

    @property
    def _context(self):
        return self.storage.context

    @property
    def _alignment(self):
        """The largest power of two, up to 16, that divides the first element's address."""
        cdef size_t address = (self.storage.address + self.offset) | 16
        return address & (~address + 1)

    @property
    def _address(self):
        """For judging overlap only: work gets its address from the storage's accessors."""
        if self.storage.pending is not None:
            deferral.settle(self.storage, False)
        return self.storage.address + self.offset

    @property
    def _is_pending(self):
        return self.storage.pending is not None

    @property
    def _is_value(self):
        return self.is_value

    @property
    def _storage_span(self):
        """Where the memory that views may reach starts and ends, from the first element."""
        return self.storage.start - self.offset, self.storage.end - self.offset

    def _view(self, shape, strides, Py_ssize_t offset=0, dtype=None, bint writeable=True):
        """Any view at all: the caller keeps it within the storage."""
        cdef Layout layout
        read_shape(&layout, shape)
        for axis in range(layout.ndim):
            layout.strides[axis] = strides[axis]
        view = self.viewed(&layout, offset, self.type if dtype is None else element_type(dtype))
        view.writeable &= writeable
        return view

    def _as_result(self):
        """Mark a new array as a value if it has no axes, where NumPy would return a scalar."""
        if self.rank == 0:
            self.is_value, self.writeable = True, False
        return self

    # Attributes

    @property
    def shape(self):
        return tuple([self.dims[axis] for axis in range(self.rank)])

    @shape.setter
    def shape(self, shape):
        cdef ndarray view = self.reshape(shape)
        if view.storage is not self.storage:
            raise AttributeError("this shape needs a copy, so it cannot be set; use reshape()")
        take_geometry(self, view)

    @property
    def strides(self):
        return tuple([self.steps[axis] for axis in range(self.rank)])

    @property
    def ndim(self):
        return self.rank

    @property
    def size(self):
        return self.count

    @property
    def dtype(self):
        return self.type.dtype

    @property
    def itemsize(self):
        return self.type.size

    @property
    def nbytes(self):
        return self.count * self.type.size

    @property
    def device(self):
        return self.storage.context.device

    @property
    def base(self):
        return self.owner

    @property
    def flags(self):
        owndata = self.owner is None and self.storage.lender is None
        return Flags(self, self.c_contiguous, self.f_contiguous, self.writeable, owndata)

    @property
    def T(self):
        cdef Layout layout
        cdef int axis
        layout.ndim = self.rank
        for axis in range(self.rank):
            layout.shape[axis] = self.dims[self.rank - 1 - axis]
            layout.strides[axis] = self.steps[self.rank - 1 - axis]
        return self if self.is_value else self.viewed(&layout, 0, self.type)

    @property
    def mT(self):
        return upward["matrix_transpose"](self)

    @property
    def flat(self):
        return upward["flatiter"](self)

    @flat.setter
    def flat(self, value):
        self.flat[:] = value

    @property
    def real(self):
        return upward["real"](self)

    @real.setter
    def real(self, value):
        self.real[...] = value

    @property
    def imag(self):
        return upward["imag"](self)

    @imag.setter
    def imag(self, value):
        if self.type.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        self.imag[...] = value

    # Methods

    def get(self):
        """Wait for the values and return them as a new NumPy array."""
        return upward["download"](self)

    def to_device(self, device, /, *, stream=None):
        return upward["to_device"](self, device, stream)

    def item(self, *index):
        return upward["item"](self, *index)

    def tolist(self):
        return self.get().tolist()

    def tobytes(self, order="C"):
        return self.get().tobytes(order)

    def tofile(self, *args, **kwargs):
        self.get().tofile(*args, **kwargs)

    def setflags(self, write=None):
        if write is None:
            return
        if write and not self.writeable:
            lent = self.owner is None and self.storage.lender is not None
            if lent or self.is_value or not (self.owner is None or self.owner.writeable):
                raise ValueError("cannot set WRITEABLE flag to True of this array")
        self.writeable = bool(write)

    def copy(self, order="C"):
        return upward["copy"](self, order)

    def astype(self, dtype, order="K", casting="unsafe", subok=True, copy=True):
        return upward["cast"](self, dtype, order, casting, copy)

    def fill(self, value):
        upward["fill"](self, value)

    def view(self, dtype=None):
        return upward["view"](self, dtype)

    def reshape(self, *shape, order="C", copy=None):
        if not shape:
            raise TypeError("reshape() takes a shape")
        return upward["reshape"](self, shape[0] if len(shape) == 1 else shape, order, copy=copy)

    def ravel(self, order="C"):
        return upward["ravel"](self, order)

    def flatten(self, order="C"):
        flat = self.ravel(order)
        return flat.copy() if (<ndarray>flat).storage is self.storage else flat

    def transpose(self, *axes):
        return upward["transpose"](self, axes[0] if len(axes) == 1 else axes or None)

    def swapaxes(self, axis1, axis2):
        return upward["swapaxes"](self, axis1, axis2)

    def squeeze(self, axis=None):
        return upward["squeeze"](self, axis)

    def conj(self):
        return upward["conjugate"](self) if self.type.dtype.kind == "c" else self

    def conjugate(self):
        return self.conj()

    def dot(self, b, out=None, *, precision=None):
        if out is None and type(b) is ndarray and self.rank and 0 < (<ndarray>b).rank <= 2:
            return upward["multiply_arrays"](self, b, None, None, precision)  # as matmul
        return upward["dot"](self, b, out, precision=precision)

    def sum(self, *args, **kwargs):
        return upward["sum"](self, *args, **kwargs)

    def max(self, *args, **kwargs):
        return upward["max"](self, *args, **kwargs)

    def min(self, *args, **kwargs):
        return upward["min"](self, *args, **kwargs)

    def any(self, *args, **kwargs):
        return upward["any"](self, *args, **kwargs)

    def all(self, *args, **kwargs):
        return upward["all"](self, *args, **kwargs)

    def argmax(self, *args, **kwargs):
        return upward["argmax"](self, *args, **kwargs)

    def argmin(self, *args, **kwargs):
        return upward["argmin"](self, *args, **kwargs)

    def argpartition(self, *args, **kwargs):
        return upward["argpartition"](self, *args, **kwargs)

    def argsort(self, *args, **kwargs):
        return upward["argsort"](self, *args, **kwargs)

    def choose(self, *choices, **kwargs):
        return upward["choose"](self, choices[0] if len(choices) == 1 else choices, **kwargs)

    def clip(self, *args, **kwargs):
        return upward["clip"](self, *args, **kwargs)

    def cumprod(self, *args, **kwargs):
        return upward["cumprod"](self, *args, **kwargs)

    def cumsum(self, *args, **kwargs):
        return upward["cumsum"](self, *args, **kwargs)

    def diagonal(self, *args, **kwargs):
        return upward["diagonal"](self, *args, **kwargs)

    def mean(self, *args, **kwargs):
        return upward["mean"](self, *args, **kwargs)

    def nonzero(self, *args, **kwargs):
        return upward["nonzero"](self, *args, **kwargs)

    def prod(self, *args, **kwargs):
        return upward["prod"](self, *args, **kwargs)

    def put(self, *args, **kwargs):
        return upward["put"](self, *args, **kwargs)

    def repeat(self, *args, **kwargs):
        return upward["repeat"](self, *args, **kwargs)

    def round(self, *args, **kwargs):
        return upward["round"](self, *args, **kwargs)

    def searchsorted(self, *args, **kwargs):
        return upward["searchsorted"](self, *args, **kwargs)

    def std(self, *args, **kwargs):
        return upward["std"](self, *args, **kwargs)

    def take(self, *args, **kwargs):
        return upward["take"](self, *args, **kwargs)

    def trace(self, *args, **kwargs):
        return upward["trace"](self, *args, **kwargs)

    def var(self, *args, **kwargs):
        return upward["var"](self, *args, **kwargs)

    def compress(self, condition, *args, **kwargs):
        return upward["compress"](condition, self, *args, **kwargs)

    def sort(self, axis=-1, *args, **kwargs):
        self[...] = upward["sort"](self, as_index(axis), *args, **kwargs)

    def partition(self, kth, axis=-1, *args, **kwargs):
        self[...] = upward["partition"](self, kth, as_index(axis), *args, **kwargs)

    # Python's protocols

    def __len__(self):
        if self.rank == 0:
            raise TypeError("len() of unsized object")
        return self.dims[0]

    def __iter__(self):
        if self.rank == 0:
            raise TypeError("iteration over a 0-d array")
        return map(self.__getitem__, range(self.dims[0]))

    def __contains__(self, value):
        return bool(upward["any"](self == value))

    def __getitem__(self, index):
        return upward["getitem"](self, index)

    def __setitem__(self, index, value):
        upward["setitem"](self, index, value)

    def __delitem__(self, index):
        raise ValueError("cannot delete array elements")

    def __bool__(self):
        return upward["convert"](self, bool)

    def __int__(self):
        return upward["convert"](self, int)

    def __float__(self):
        return upward["convert"](self, float)

    def __complex__(self):
        return upward["convert"](self, complex)

    def __index__(self):
        if self.rank != 0 or not self.type.is_integer:
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return self.item()

    def __round__(self, ndigits=None):
        if ndigits is not None and self.rank == 0:
            return upward["round"](self, ndigits)
        return round(upward["convert"](self, int if self.type.is_integer else float))

    def __trunc__(self):
        return upward["convert"](self, int)

    def is_integer(self):
        return self.type.is_integer or upward["convert"](self, float).is_integer()

    def __hash__(self):
        if not self.is_value:
            raise TypeError("unhashable type: 'gpuarray.ndarray'")
        return hash(self.item())

    def __repr__(self):
        return upward["show"](self, repr)

    def __str__(self):
        return upward["show"](self, str)

    def __format__(self, spec):
        if spec and self.rank == 0:
            return format(self.item(), spec)
        return object.__format__(self, spec)

    def __copy__(self):
        return self if self.is_value else self.copy("K")

    def __deepcopy__(self, memo):
        return self.__copy__()

    def __reduce__(self):
        return upward["reduce_array"](self)

    @classmethod
    def __class_getitem__(cls, parameters):
        return GenericAlias(cls, parameters)

    def __array_namespace__(self, *, api_version=None):
        return upward["array_namespace"](api_version)

    def __array_function__(self, function, types, args, kwargs):
        return upward["array_function"](function, types, args, kwargs)

    @property
    def __cuda_array_interface__(self):
        return upward["interface_of"](self)

    def __array__(self, dtype=None, copy=None):
        if copy is False:
            raise ValueError("a gpuarray.ndarray cannot become a NumPy array without a copy")
        return self.get() if dtype is None else self.get().astype(dtype, copy=False)

    def __sizeof__(self):
        """As NumPy's, so that whatever shares out work by size need not know this type."""
        return object.__sizeof__(self) + (self.nbytes if self.owner is None else 0)

    __array_priority__ = 100.0  # Dask joins mixed chunks as the type that has the highest

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        return upward["array_ufunc"](ufunc, method, inputs, kwargs)

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        return upward["to_dlpack"](self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self):
        return self.storage.context.capabilities.dlpack_device

    # Operators

    def __neg__(self):
        return upward["negative"](self)

    def __pos__(self):
        return upward["positive"](self)

    def __abs__(self):
        return upward["absolute"](self)

    def __invert__(self):
        return upward["invert"](self)

    def __richcmp__(self, other, int which):
        if which in (Py_EQ, Py_NE) and (other is None or isinstance(other, str)):
            answer = new_array(self.storage.context, self.shape, bool)
            answer.fill(which == Py_NE)
            return answer._as_result()
        return binary(COMPARISONS[which], self, other)

    def __add__(self, other):
        return binary("add", self, other)

    def __radd__(self, other):
        return binary("add", other, self)

    def __iadd__(self, other):
        return in_place("add", self, other)

    def __sub__(self, other):
        return binary("subtract", self, other)

    def __rsub__(self, other):
        return binary("subtract", other, self)

    def __isub__(self, other):
        return in_place("subtract", self, other)

    def __mul__(self, other):
        return NotImplemented if repeats(self, other) else binary("multiply", self, other)

    def __rmul__(self, other):
        return NotImplemented if repeats(self, other) else binary("multiply", other, self)

    def __imul__(self, other):
        return in_place("multiply", self, other)

    def __truediv__(self, other):
        return binary("divide", self, other)

    def __rtruediv__(self, other):
        return binary("divide", other, self)

    def __itruediv__(self, other):
        return in_place("divide", self, other)

    def __floordiv__(self, other):
        return binary("floor_divide", self, other)

    def __rfloordiv__(self, other):
        return binary("floor_divide", other, self)

    def __ifloordiv__(self, other):
        return in_place("floor_divide", self, other)

    def __mod__(self, other):
        return binary("remainder", self, other)

    def __rmod__(self, other):
        return binary("remainder", other, self)

    def __imod__(self, other):
        return in_place("remainder", self, other)

    def __divmod__(self, other):
        return self // other, self % other

    def __rdivmod__(self, other):
        return other // self, other % self

    def __pow__(self, other, modulus):
        if type(other) is int and other == 2 and modulus is None:
            return upward["square"](self)  # as NumPy does, so that bools give int8
        return binary("power", self, other) if modulus is None else NotImplemented

    def __rpow__(self, other, modulus):
        return binary("power", other, self) if modulus is None else NotImplemented

    def __ipow__(self, other):
        return in_place("power", self, other)

    def __and__(self, other):
        return binary("bitwise_and", self, other)

    def __rand__(self, other):
        return binary("bitwise_and", other, self)

    def __iand__(self, other):
        return in_place("bitwise_and", self, other)

    def __or__(self, other):
        return binary("bitwise_or", self, other)

    def __ror__(self, other):
        return binary("bitwise_or", other, self)

    def __ior__(self, other):
        return in_place("bitwise_or", self, other)

    def __xor__(self, other):
        return binary("bitwise_xor", self, other)

    def __rxor__(self, other):
        return binary("bitwise_xor", other, self)

    def __ixor__(self, other):
        return in_place("bitwise_xor", self, other)

    def __lshift__(self, other):
        return binary("left_shift", self, other)

    def __rlshift__(self, other):
        return binary("left_shift", other, self)

    def __ilshift__(self, other):
        return in_place("left_shift", self, other)

    def __rshift__(self, other):
        return binary("right_shift", self, other)

    def __rrshift__(self, other):
        return binary("right_shift", other, self)

    def __irshift__(self, other):
        return in_place("right_shift", self, other)

    def __matmul__(self, other):
        if type(other) is ndarray:
            return upward["multiply_arrays"](self, other, None, None, None)
        return binary("matmul", self, other)

    def __rmatmul__(self, other):
        return binary("matmul", other, self)

    def __imatmul__(self, other):
        if hasattr(other, "_codes"):  # a quantized array, which is no operand of the others
            return upward["matmul_in_place"](self, other)
        return binary("matmul_in_place", self, other)


cdef tuple COMPARISONS = ("less", "less_equal", "equal", "not_equal", "greater", "greater_equal")
cdef tuple PLAIN_OPERANDS = (float, int, complex, list, tuple, range)


cdef bint is_operand(x) except -1:
    """Anything else gets the chance to handle an operator itself."""
    if type(x) is ndarray or isinstance(x, PLAIN_OPERANDS):
        return True
    if isinstance(x, upward.get("leading_types", ())):
        return False
    return hasattr(x, "__array__") and getattr(x, "__array_ufunc__", True) is not None


cdef bint repeats(ndarray count, other) noexcept:
    """As with NumPy's scalars, `[0] * n` repeats the list."""
    return count.is_value and count.type.is_integer and isinstance(other, (list, tuple))


cdef binary(str name, x, y):
    return upward[name](x, y) if is_operand(x) and is_operand(y) else NotImplemented


cdef in_place(str name, ndarray x, y):
    if x.is_value or not is_operand(y):
        return NotImplemented  # Python goes on to the plain operator, and rebinds
    return upward[name](x, y, x)


cdef int read_shape(Layout* layout, shape) except -1:
    """Take an int or a sequence of ints. Negative sizes are left for the caller to judge."""
    if type(shape) is not tuple:
        single = PyIndex_Check(shape) and getattr(shape, "ndim", 0) == 0
        if not single and not hasattr(shape, "__len__"):
            raise TypeError(f"expected a sequence of integers or a single integer, got {shape!r}")
        shape = (shape,) if single else tuple(shape)
    if len(shape) > MAX_NDIM:
        raise ValueError(f"an array has at most {MAX_NDIM} dimensions, not {len(shape)}")
    layout.ndim = len(shape)
    try:
        for axis in range(layout.ndim):
            layout.shape[axis] = (<tuple>shape)[axis]
    except OverflowError:
        raise ValueError(f"an array of shape {shape} is too big") from None
    return 0


cdef Py_ssize_t count_elements(Layout* layout, int itemsize) except -1:
    cdef Py_ssize_t count = 1, size
    cdef bint empty = False
    for axis in range(layout.ndim):
        size = layout.shape[axis]
        if size < 0:
            raise ValueError("negative dimensions are not allowed")
        if size == 0:
            empty = True
        # The first test spares ordinary shapes the division.
        elif (size | count) >> 28 and size > PY_SSIZE_T_MAX // itemsize // count:
            shape = tuple([layout.shape[i] for i in range(layout.ndim)])
            raise ValueError(f"an array of shape {shape} is too big")
        else:
            count *= size
    return 0 if empty else count


cdef Py_ssize_t make_dense(Layout* layout, int itemsize, const int* order) except -1:
    """Set gapless strides and return the bytes needed. `order` lists the axes, slowest first."""
    cdef Py_ssize_t nbytes = itemsize if count_elements(layout, itemsize) else 0
    cdef int position, axis
    for position in range(layout.ndim - 1, -1, -1):
        axis = position if order == NULL else order[position]
        layout.strides[axis] = nbytes
        nbytes *= layout.shape[axis]
    return nbytes


cdef bint is_dense(ndarray array, int first, int direction) noexcept:
    cdef Py_ssize_t expected = array.type.size
    cdef int axis, turn
    for turn in range(array.rank):
        axis = first + turn * direction
        if array.dims[axis] != 1 and array.steps[axis] != expected:
            return array.count == 0
        expected *= array.dims[axis]
    return True


cdef int set_geometry(ndarray array, Layout* layout) except -1:
    cdef Py_ssize_t* dims = array.inline_geometry
    array.count = count_elements(layout, array.type.size)
    if layout.ndim > INLINE_NDIM:
        dims = <Py_ssize_t*>PyMem_Malloc(2 * layout.ndim * sizeof(Py_ssize_t))
        if dims == NULL:
            raise MemoryError
    if array.dims != NULL and array.dims != array.inline_geometry:
        PyMem_Free(array.dims)
    array.dims, array.steps, array.rank = dims, dims + layout.ndim, layout.ndim
    for axis in range(layout.ndim):
        array.dims[axis], array.steps[axis] = layout.shape[axis], layout.strides[axis]
    array.c_contiguous = is_dense(array, array.rank - 1, -1)
    array.f_contiguous = is_dense(array, 0, 1)
    return 0


cdef int take_geometry(ndarray array, ndarray model) except -1:
    cdef Layout layout
    cdef int axis
    layout.ndim = model.rank
    for axis in range(model.rank):
        layout.shape[axis], layout.strides[axis] = model.dims[axis], model.steps[axis]
    return set_geometry(array, &layout)


cdef ndarray wrap(Storage storage, ElementType type, Layout* layout):
    cdef ndarray array = ndarray.__new__(ndarray)
    array.storage, array.type, array.writeable = storage, type, True
    storage.arrays += 1
    set_geometry(array, layout)
    return array


cdef ndarray allocate_array(Queue queue, ElementType type, Layout* layout, const int* order):
    return wrap(allocate_storage(queue, make_dense(layout, type.size, order)), type, layout)


def new_array(Context context not None, shape, dtype, order=None):
    """Uninitialized. `order` lists the axes from slowest to fastest; C's order by default."""
    cdef Layout layout
    cdef int axes[MAX_NDIM]
    read_shape(&layout, shape)
    for position in range(layout.ndim):
        axes[position] = position if order is None else order[position]
    return allocate_array(context.queue(), element_type(dtype), &layout, axes)


cpdef bint may_overlap(ndarray a, ndarray b) noexcept:
    """Whether their address ranges meet. Two storages can, if one was imported."""
    if a.count == 0 or b.count == 0 or a.storage.context is not b.storage.context:
        return False
    if a.storage is not b.storage and (a.storage.address == 0 or b.storage.address == 0):
        return False  # a deferred result has no memory yet
    return ranges_meet(region_of(a), region_of(b))
