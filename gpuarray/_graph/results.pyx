"""How to make a function's result again, from another call's arguments and new memory."""

cimport cython

from gpuarray._core.array cimport Layout, ndarray, wrap
from gpuarray._core.element cimport ElementType
from gpuarray._core.storage cimport Storage
from gpuarray._graph.arguments cimport Call, extent
from gpuarray._graph.recorder cimport Recorder, Region

import weakref

from gpuarray._graph.arguments import DEEPEST, is_sequence, is_value
from gpuarray._graph.recorder import REACHES_BEYOND

cdef enum Source:
    CONSTANT
    ARGUMENT
    OBJECT
    MADE
    SEQUENCE
    MAPPING


@cython.final
cdef class Made:
    """An array in the new storage `storage`, or if that is -1, a view of the array `argument`."""

    cdef int storage, argument, owner
    cdef Py_ssize_t offset
    cdef Layout layout
    cdef ElementType type
    cdef bint writeable, is_value


@cython.final
cdef class Node:
    cdef Source source
    cdef int index
    cdef object value  # a constant, what makes a sequence of a list, or a mapping's keys
    cdef list items


@cython.final
cdef class Results:
    """`slots` and `storages` are those of the new memory; `first` has weak references to `made`."""

    cdef Node root
    cdef list made
    cdef readonly list slots
    cdef list storages
    cdef list first
    cdef dict numbers  # by id: an array's in `made`, and a storage's in `storages`

    def __init__(self, result, Recorder recorder not None):
        self.made, self.slots, self.storages, self.first, self.numbers = [], [], [], [], {}
        self.root = self.describe(result, recorder, 0)

    cdef Node describe(self, value, Recorder recorder, int depth):
        cdef Node node = Node()
        cdef Call call = recorder.call
        node.source, node.value = CONSTANT, value
        if type(value) is ndarray and (place := call.place_of(value)) >= 0:
            node.source, node.index, node.value = ARGUMENT, place, None
            return node
        for index, each in enumerate(call.objects):
            if each is value:
                node.source, node.index, node.value = OBJECT, index, None
                return node
        if type(value) is ndarray:
            node.index = self.describe_array(value, recorder)
            if node.index >= 0:
                node.source, node.value = MADE, None
        elif depth < DEEPEST and is_sequence(value):
            node.source, node.value = SEQUENCE, getattr(type(value), "_make", type(value))
            node.items = [self.describe(item, recorder, depth + 1) for item in value]
        elif depth < DEEPEST and type(value) is dict:
            node.source, node.value = MAPPING, self.describe(list(value), recorder, depth + 1)
            node.items = [self.describe(item, recorder, depth + 1) for item in value.values()]
        elif not is_value(value):
            recorder.spoil(f"returns a {type(value).__name__}")
        return node

    cdef int describe_array(self, ndarray array, Recorder recorder) except -2:
        """Its place in `made`, or -1 for one from outside, which is always the same."""
        if id(array) in self.numbers:
            return self.numbers[id(array)]
        cdef Made made = Made()
        made.storage, made.owner, made.offset = -1, -1, array.offset
        if array.storage.home is recorder.twin:
            made.storage = self.number_of(array.storage, recorder)
            if array.owner is not None:
                made.owner = self.describe_array(array.owner, recorder)
        elif not find_argument(made, array, recorder):
            return -1
        made.type, made.writeable, made.is_value = array.type, array.writeable, array.is_value
        made.layout.ndim = array.rank
        for axis in range(array.rank):
            made.layout.shape[axis], made.layout.strides[axis] = array.dims[axis], array.steps[axis]
        self.numbers[id(array)] = len(self.made)
        self.made.append(made)
        self.first.append(weakref.ref(array))
        return len(self.made) - 1

    cdef int number_of(self, Storage storage, Recorder recorder) except -1:
        if id(storage) not in self.numbers:
            self.numbers[id(storage)] = len(self.storages)
            slot = recorder.region_of(storage).slot
            slot.kind = "result"
            self.storages.append(storage)
            self.slots.append(slot)
        return self.numbers[id(storage)]

    def are_kept(self, Recorder recorder not None):
        """Once the caller has dropped the result: whether anything that the function made lives."""
        cdef Region region
        recorder.release_dead()
        for region in recorder.regions.values():
            if region.is_new and (region.slot.kind != "result" or region.storage.arrays):
                return True
        return False

    def restore(self, Call call not None):
        """The result that was described, which the caller dropped."""
        arrays = [reference() for reference in self.first]
        storages, self.storages, self.first, self.numbers = self.storages, None, None, None
        return self.build(call, storages, arrays)

    def build(self, Call call not None, list storages not None, list arrays=None):
        cdef Made made
        cdef ndarray array, argument
        cdef int number
        if arrays is None:
            arrays = [None] * len(self.made)
        for number in range(len(self.made)):
            if arrays[number] is not None:
                continue
            made = <Made>self.made[number]
            if made.storage >= 0:
                array = wrap(<Storage>storages[made.storage], made.type, &made.layout)
                array.owner = None if made.owner < 0 else <ndarray>arrays[made.owner]
            else:
                argument = <ndarray>call.arrays[made.argument]
                array = wrap(argument.storage, made.type, &made.layout)
                array.offset = argument.offset
                array.owner = argument if argument.owner is None else argument.owner
            array.offset += made.offset
            array.writeable, array.is_value = made.writeable, made.is_value
            arrays[number] = array
        return assemble(self.root, call, arrays)


cdef bint find_argument(Made made, ndarray view, Recorder recorder) except -1:
    """Say which argument `view` lies in, unless it is of memory that stays where it is."""
    cdef ndarray argument
    cdef Region region = recorder.regions.get(id(view.storage))
    for number in recorder.arguments_in.get(id(view.storage), ()):
        argument = recorder.call.arrays[number]
        if (
            view.count == 0
            or argument.count
            and extent(argument).low <= extent(view).low
            and extent(view).high <= extent(argument).high
        ):
            made.argument, made.offset = number, view.offset - argument.offset
            return region is not None and region.is_argument or argument.count == 0
    if region is None:
        recorder.region_of(view.storage)
    elif region.is_argument:
        recorder.spoil(REACHES_BEYOND)
    return False


cdef assemble(Node node, Call call, list arrays):
    if node.source == MADE:
        return arrays[node.index]
    if node.source == ARGUMENT:
        return call.arrays[node.index]
    if node.source == OBJECT:
        return call.objects[node.index]
    if node.source == CONSTANT:
        return node.value
    items = [assemble(item, call, arrays) for item in node.items]
    if node.source == SEQUENCE:
        return node.value(items)
    return dict(zip(assemble(node.value, call, arrays), items))
