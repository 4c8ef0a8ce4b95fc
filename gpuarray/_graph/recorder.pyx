"""Noting the device calls that a function makes, while it makes them."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.object cimport PyObject

from gpuarray._core.array cimport ndarray

import threading
import weakref

from gpuarray._graph.actions import Clear, KernelCall, ProductCall
from gpuarray._graph.intervals import Intervals
from gpuarray._graph.tape import Check, Effect, Slot, Step, Upload

REBINDS = "keeps or replaces an array outside itself (write `w[...] = new`, not `w = new`)"
REACHES_BEYOND = "reaches beyond an argument into the array that it is a view of"
UNSEEN_CALL = "makes a device call that cannot be recorded"

cdef size_t MOST_UPLOADED = 64 << 20
cdef Py_ssize_t FEW_REGIONS = 256


cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject*)


cdef Span span_of(Storage storage) noexcept:
    return Span(storage.address + storage.start, storage.address + storage.end)


cdef list meeting(intervals, Span span):
    return intervals.meeting(span.low, span.high)


@cython.final
cdef class Region:
    """A storage that the function has used, or a group of its arguments, which has no `storage`.

    Without a `slot`, it stays where it is. It `is_awaited` from the time that its address is given
    out until a noted call has it.
    """


@cython.final
cdef class Recorder:
    """`twin` is the queue that the function is given, and `queue` the one that does the work.

    `flaw` says why the notes cannot stand for the function, if they cannot. Arguments that share
    memory with `reachable` arrays stay where they are: nothing tells which way the function took.
    """

    def __init__(self, Call call not None, list reachable not None):
        cdef Region region
        cdef ndarray array
        self.call, self.queue = call, call.context.queue()
        self.twin = self.queue.twin(self)
        self.tape, self.draws, self.groups, self.regions = [], [], [], {}
        self.lock = threading.RLock()  # another thread may evaluate what the function deferred
        self.regions_at, self.groups_at = Intervals(), Intervals()
        self.arguments_in, self.sequences = {}, set()
        for number in range(call.groups.size()):
            region = Region()
            region.span = call.groups[number]
            nbytes = region.span.high - region.span.low
            region.slot = Slot("argument", nbytes, region.span.low % 16, is_dense=False)
            self.groups.append(region)
            self.groups_at.add(region.span.low, region.span.high, region)
        for storage in {(<ndarray>each).storage for each in reachable}:
            for region in meeting(self.groups_at, span_of(storage)):
                region.slot = None
        for number, array in enumerate(call.arrays):
            self.arguments_in.setdefault(id(array.storage), []).append(number)
            if array.count and (slot := self.groups[call.group_of[number]].slot):
                if array.nbytes == slot.nbytes and (array.c_contiguous or array.f_contiguous):
                    slot.is_dense = True
                self.region_of(array.storage).is_argument = True

    def close(self):
        """Stop noting."""
        cdef Region region
        self.twin.recorder = None
        for region in self.regions.values():
            if region.is_awaited:
                self.spoil(UNSEEN_CALL)
        if any([not is_launched for _, _, _, is_launched in self.draws]):
            self.spoil("reads or moves the state of a random generator")

    def spoil(self, str flaw, bint allow_reads=False):
        self.flaw = self.flaw or flaw
        self.allows_reads |= allow_reads

    def refuse(self, str deed):
        raise RuntimeError(
            f"a function under ga.graph cannot {deed}, because a replay runs no Python. "
            "Return the array, and do that outside the function."
        )

    def refuse_host_read(self):
        if not self.allows_reads:
            self.refuse(
                "make a host read (get, item, float, `if`, print, or a result whose size depends "
                "on values, such as x[mask])"
            )

    # Memory

    def touch(self, Storage storage not None, bint written):
        """Note an access, and return the queue on which to order it."""
        cdef Region region, group
        with self.lock:
            region = self.region_of(storage)
            region.is_awaited = region.span.high > region.span.low
            if written and region.is_new:
                region.slot.writes += 1
            elif written:
                self.tape.append(Effect())
                for group in () if region.is_written else meeting(self.groups_at, region.span):
                    if group.slot is not None:
                        group.slot.writes += 1
            region.is_written |= written
        return self.queue

    cdef Region region_of(self, Storage storage):
        cdef Region region = self.regions.get(id(storage)), group
        if region is not None:
            return region
        region = self.regions[id(storage)] = Region()
        region.span, region.storage = span_of(storage), storage
        self.regions_at.add(region.span.low, region.span.high, region)
        region.is_new = storage.home is self.twin
        if region.is_new:
            region.slot = Slot("temporary", storage.end)
            if storage.lender is not None:
                self.spoil("takes an array from another library")
        elif id(storage) not in self.arguments_in:
            for group in meeting(self.groups_at, region.span):
                if group.slot is not None:
                    self.spoil("reaches an argument's memory in another way too")
        return region

    def make_room(self, size_t nbytes):
        """Before an allocation. Among many regions, the dead may add a sixteenth to the memory."""
        if len(self.regions) > FEW_REGIONS and nbytes < self.allowance:
            self.allowance -= nbytes
        else:
            self.release_dead()

    def release_dead(self):
        """Let go of what the function has dropped, so that it needs no more memory than usual."""
        cdef Region region
        with self.lock:
            self.allowance = 0
            for key, region in list(self.regions.items()):
                if not region.is_new and region.storage.arrays == 0:
                    self.spoil(REBINDS)
                if Py_REFCNT(<PyObject*>region.storage) == 1:
                    if region.is_awaited:
                        self.spoil(UNSEEN_CALL)
                    del self.regions[key]
                    self.regions_at.remove(region.span.low, region)
                else:
                    self.allowance += (region.span.high - region.span.low) // 16

    cdef Region locate(self, size_t word):
        """The region that `word` is an address in, or None."""
        cdef Region region, found = None
        for region in self.regions_at.meeting(word, word + 1):
            region.is_awaited, found = False, region
        if found is None or not found.is_argument:
            return found
        if groups := self.groups_at.meeting(word, word + 1):
            return groups[0]
        self.spoil(REACHES_BEYOND)
        return found

    # Calls

    def launch(self, kernel, blocks, threads, words):
        self.perform(KernelCall(kernel, blocks, threads), words)

    def multiply(self, product, words, factors):
        self.perform(ProductCall(product, factors), words)

    def clear(self, address, nbytes):
        self.perform(Clear(nbytes), (address,))

    def perform(self, action, given):
        cdef Region region
        cdef list words = list(given), places = []
        cdef bint uses_outside = False
        action.run(self.queue, given)
        with self.lock:
            for position, word in enumerate(words):
                region = self.locate(word) if word >= 4096 else None
                if region is not None and region.slot is None:
                    uses_outside = True
                elif region is not None:
                    region.slot.is_used = True
                    words[position] = word - region.span.low
                    places.append((position, region.slot))
            self.tape.append(Step(action, words, tuple(places), uses_outside, self.draw_in(words)))

    def note_upload(self, size_t address, size_t host, size_t nbytes):
        cdef Region region
        with self.lock:
            region = self.locate(address)
            self.uploaded += nbytes
            if self.uploaded > MOST_UPLOADED:
                return self.spoil(f"uploads more than {MOST_UPLOADED >> 20} MiB")
            if region.slot is not None:
                region.slot.is_used, address = True, address - region.span.low
            data = PyBytes_FromStringAndSize(<char*>host, nbytes)
            self.tape.append(Upload(region.slot, address, data))

    def note_flags(self, size_t address, list values, error, str message):
        cdef Region region
        with self.lock:
            region = self.locate(address)
            if any(values) or not region.is_new:
                return self.spoil("takes a path that depends on its data", allow_reads=True)
            offset = address - region.span.low
            self.tape.append(Check(region.slot, offset, len(values), error, message))

    def note_draw(self, bits, blocks, place):
        """A generator has given out `blocks` at `place`: its key, its stream and the first one."""
        self.draws.append([weakref.ref(bits), blocks, place, False])
        self.sequences.add(place[:2])

    def draw_in(self, list words):
        if not self.sequences or self.sequences.isdisjoint(zip(words, words[1:])):
            return None
        for number in range(len(self.draws) - 1, -1, -1):
            _, blocks, (key, stream, first), _ = draw = self.draws[number]
            for position in range(len(words) - 2):
                if words[position] == key and words[position + 1] == stream:
                    skipped = (words[position + 2] - first) % 2**64
                    if skipped < blocks:
                        draw[3] = True
                        return position, number, skipped
        return None
