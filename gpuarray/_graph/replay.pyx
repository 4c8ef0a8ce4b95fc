"""Running a recording on another call's arguments."""

cimport cython
from libcpp.algorithm cimport lower_bound
from libcpp.vector cimport vector

from gpuarray._core.array cimport ndarray
from gpuarray._core.storage cimport Storage, allocate_storage
from gpuarray._graph.actions cimport Copies
from gpuarray._graph.arguments cimport Call, Span
from gpuarray._graph.recorder cimport Recorder, Region
from gpuarray._runtime.context cimport Queue

import threading

from gpuarray._core.symmetry import forget_conjugates
from gpuarray._graph import schedule as schedules
from gpuarray._graph.capture import Captures
from gpuarray._runtime.tables import drop_oldest

# What `Recording.replay` returns when it has done nothing, and the function must be called.
OUTDATED = object()
UNSUITED = object()  # for these arguments only

cdef int HELD = schedules.HELD, SCRATCH = schedules.SCRATCH, FIRST_GROUP = schedules.FIRST_GROUP
cdef Py_ssize_t MOST_PLAYERS = 8


cpdef bint are_unchanged(list watches) except -1:
    """Each watch is a function that reads a variable, and what it read before."""
    for read, before in watches:
        try:
            now = read()
        except LookupError:
            return False
        if now is before:
            continue
        kind = type(now)
        if kind is not type(before) or not (kind is bytes or kind is int or kind is float):
            return False
        if now != before or (kind is float and now == 0 and str(now) != str(before)):
            return False
    return True


@cython.final
cdef class Cover:
    """The addresses of some regions, as ranges that are apart and in order."""

    cdef vector[size_t] lows, highs

    def __init__(self, list regions):
        cdef Region region
        cdef size_t low, high
        for low, high in sorted([(region.span.low, region.span.high) for region in regions]):
            if self.highs.empty() or low > self.highs.back():
                self.lows.push_back(low)
                self.highs.push_back(high)
            elif high > self.highs.back():
                self.highs[self.highs.size() - 1] = high

    cdef bint meets(self, Span span) noexcept:
        below = lower_bound(self.lows.begin(), self.lows.end(), span.high) - self.lows.begin()
        return below > 0 and self.highs[below - 1] > span.low


@cython.final
cdef class Recording:
    cdef readonly object schedule
    cdef object results
    cdef list watches
    cdef list draws
    cdef list outside  # the regions that stay where they are
    cdef Cover used_outside, written_outside
    cdef vector[size_t] pinned  # where each group must lie, or 0
    cdef vector[char] written  # for each group
    cdef vector[size_t] result_sizes
    cdef bint runs_user_code
    cdef dict players

    def __init__(self, Recorder recorder not None, results, list watches not None):
        cdef Region region
        groups = [region.slot for region in recorder.groups]
        self.schedule = schedules.Schedule(
            recorder.queue.context, recorder.tape, groups, results.slots
        )
        self.results, self.watches, self.players = results, watches, {}
        self.draws = [(generator, blocks) for generator, blocks, _, _ in recorder.draws]
        self.runs_user_code = recorder.runs_user_code
        self.outside = [
            region for region in recorder.regions.values()
            if not region.is_new and not region.is_argument
        ]
        self.used_outside = Cover(self.outside)
        self.written_outside = Cover([region for region in self.outside if region.is_written])
        self.result_sizes = [slot.nbytes for slot in results.slots]
        for region in recorder.groups:
            address = region.span.low if region.slot is None else 0
            writes = 0 if region.slot is None else region.slot.writes
            self.pinned.push_back(address)
            self.written.push_back(<bint>writes)

    @property
    def nbytes(self):
        """Of the device memory that it holds between calls."""
        return self.schedule.held_bytes * max(len(self.players), 1)

    cpdef bint is_outdated(self) except -1:
        for region in self.outside:
            if (<Region>region).storage.arrays == 0:
                return True
        for generator, _ in self.draws:
            if generator() is None:
                return True
        return not are_unchanged(self.watches)

    def prepare(self, Queue queue not None):
        """Do now what would slow the first replay."""
        self.player(queue).prepare()

    def replay(self, Call call not None):
        cdef Queue queue = call.context.queue()
        cdef Region region
        cdef size_t number, size
        if self.is_outdated():
            return OUTDATED
        for number in range(call.groups.size()):
            if self.pinned[number]:
                if self.pinned[number] != call.groups[number].low:
                    return OUTDATED
            elif self.collides(call.groups[number], self.written[number]):
                return UNSUITED

        cdef Player player = self.player(queue)
        cdef Storage scratch = allocate_storage(queue, player.scratch_bytes)
        cdef list storages = [allocate_storage(queue, size) for size in self.result_sizes]
        cdef vector[size_t] bases = vector[size_t](FIRST_GROUP)
        bases[HELD], bases[SCRATCH] = player.held.address, scratch.address
        for number in range(call.groups.size()):
            bases.push_back(call.groups[number].low)
        for storage in storages:
            bases.push_back((<Storage>storage).address)

        for region in self.outside:
            if region.is_written:
                region.storage.write(queue)
            else:
                region.storage.read(queue)
        for number in range(call.group_of.size()):
            if call.group_of[number] >= 0 and self.written[call.group_of[number]]:
                (<ndarray>call.arrays[number]).storage.write(queue)
        if self.runs_user_code:
            forget_conjugates()
        with player.lock:
            if not player.play(bases, self.draws):
                return UNSUITED
        return self.results.build(call, storages)

    cdef bint collides(self, Span group, bint written) noexcept:
        """Whether an argument is also memory from outside, and the order of their uses matters."""
        return self.used_outside.meets(group) if written else self.written_outside.meets(group)

    cdef Player player(self, Queue queue):
        player = self.players.get(queue)
        if player is None:
            drop_oldest(self.players, MOST_PLAYERS - 1)
            player = self.players.setdefault(queue, Player(queue, self.schedule))
        return player


cdef struct Copied:
    int base
    size_t offset  # of its stand-in, in the held memory


@cython.final
cdef class Player:
    """A recording's memory and graphs on one stream, whose order is all that they need."""

    cdef Queue queue
    cdef Storage held
    cdef size_t scratch_bytes
    cdef list segments
    cdef vector[int] bound
    cdef vector[Copied] inward, outward
    cdef Copies copy_in, copy_out
    cdef object captures
    cdef dict ready
    cdef object lock

    def __init__(self, Queue queue, schedule):
        self.queue, self.segments, self.bound = queue, schedule.segments, schedule.bound
        self.held = allocate_storage(queue, schedule.held_bytes)
        self.scratch_bytes, self.lock = schedule.scratch_bytes, threading.Lock()
        self.captures = Captures(queue, schedule.segments)
        self.ready = self.captures.ready
        for base, slot in schedule.inward:
            self.inward.push_back(Copied(base, slot.offset))
        for base, slot in schedule.outward:
            self.outward.push_back(Copied(base, slot.offset))
        self.copy_in = Copies(queue.context, [slot.nbytes for _, slot in schedule.inward])
        self.copy_out = Copies(queue.context, [slot.nbytes for _, slot in schedule.outward])
        cdef bytearray constants = schedule.constants
        if constants:
            host = <size_t><char*>constants
            queue.context.backend.upload(self.held.address, host, len(constants), queue.stream)

    cdef int prepare(self) except -1:
        with self.lock:
            if self.bound.empty():
                self.captures.on_miss((), [self.held.address])
            else:
                self.captures.prepare()
        return 0

    cdef bint play(self, vector[size_t]& bases, list draws) except -1:
        """False if a check failed before anything outside was written."""
        cdef Queue queue = self.queue
        cdef size_t held = bases[HELD], piece
        cdef Copied copied
        cdef int base
        key = tuple([bases[base] for base in self.bound])
        graphs = self.ready.get(key) or self.captures.on_miss(key, bases)
        drawn = [generator()._reserve(blocks) for generator, blocks in draws]

        for piece in range(self.inward.size()):
            copied = self.inward[piece]
            self.copy_in.aim(piece, bases[copied.base], held + copied.offset)
        self.copy_in.start(queue)
        failed = None
        for number, segment in enumerate(self.segments):
            for step in segment.draws:
                step.run(queue, bases, drawn)
            if graphs is None:
                for step in segment.steps:
                    step.run(queue, bases, drawn)
            elif graphs[number] is not None:
                graphs[number].launch(queue.stream)
            if (failed := self.first_failed(segment.checks, bases)) is not None:
                if not segment.has_effects:
                    return False
                break
        for piece in range(self.outward.size()):
            copied = self.outward[piece]
            self.copy_out.aim(piece, held + copied.offset, bases[copied.base])
        self.copy_out.start(queue)
        if failed is not None:
            raise failed.error(failed.message)
        return True

    cdef first_failed(self, list checks, vector[size_t]& bases):
        cdef vector[int] flags
        for check in checks:
            flags.assign(<size_t>check.length, 0)
            address = bases[check.slot.base] + check.slot.offset + check.offset
            self.queue.context.backend.download(
                <size_t>flags.data(), address, 4 * check.length, self.queue.stream
            )
            if any(<list>flags):
                return check
        return None
