"""Copies between ordinary host memory and a GPU, through pinned buffers.

A lane is two pinned slots, so that the host copies one while the device copies the other. The
caller drives one lane and threads drive the rest, each taking the next span until none is left.
An upload returns once its bytes are in slots. With no lane to be had, the copy is the plain one.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_release_lock,
    PyThread_start_new_thread,
    PyThread_type_lock,
)
from cpython.ref cimport Py_INCREF
from libc.string cimport memcpy
from posix.mman cimport madvise

from gpuarray._gpu.device cimport Address, RuntimeApi

from gpuarray._runtime.cores import usable_cores

cdef extern from * nogil:
    size_t fetch_and_add "__sync_fetch_and_add"(size_t*, size_t)

cdef:
    size_t SLOT = 1 << 20
    size_t MOST_LANES = 16  # of a device
    size_t WIDEST = 12  # the lanes of one transfer
    size_t SHARE = 2 << 20  # the least that is worth waking a thread for
    size_t SLOW_SHARE = 1 << 20  # with new pages to fault in, or rows to gather
    size_t LEAST_SPAN = 1 << 18
    size_t LEAST_HALF = 1 << 16  # of a download that is worth overlapping with its own copy
    size_t LANE_PRICE = 8 << 20  # bytes copied, for each lane that is pinned
    size_t CALL_CREDIT = 1 << 18  # what a call counts for, beside its bytes
    size_t ROUND = 1 << 29  # between looks for Ctrl-C
    size_t SPINS = 4000
    int MADV_POPULATE_WRITE = 23  # from Linux 5.14; earlier ones refuse it, harmlessly


cdef struct Transfer:
    bint upward
    Address address
    char* host
    size_t nbytes
    void* stream
    size_t width, pitch  # of the host's rows, or 0 if it has no gaps
    size_t span  # what a lane takes at a time
    size_t taken  # counted from the last host address before the array that is a multiple of `span`
    size_t failures
    int status  # of the first failure
    const void* function


cdef bint failed(Transfer* transfer, int status, const void* function) noexcept nogil:
    if status and fetch_and_add(&transfer.failures, 1) == 0:
        transfer.status, transfer.function = status, function
    return status != 0


@cython.cdivision(True)
cdef void exchange(Transfer* transfer, char* slot, size_t start, size_t nbytes) noexcept nogil:
    """Copy between a slot and the host. `start` does not count the host's gaps."""
    cdef size_t size = nbytes, row = 0, column = start
    cdef char* host
    if transfer.width:
        row, column = start // transfer.width, start % transfer.width
    while nbytes:
        if transfer.width:
            size = min(transfer.width - column, nbytes)
        host = transfer.host + row * transfer.pitch + column
        if transfer.upward:
            memcpy(slot, host, size)
        else:
            memcpy(host, slot, size)
        slot, nbytes, row, column = slot + size, nbytes - size, row + 1, 0


@cython.final
cdef class Lane:
    """All its unfinished work is on one stream, so no transfer waits for another stream's."""

    cdef StagingDevice device
    cdef RuntimeApi* api
    cdef char* memory
    cdef void* events[2]  # each follows the last use of its slot
    cdef void* stream
    cdef int slot  # that uploads are being added to
    cdef size_t filled
    cdef bint taken
    cdef bint has_thread
    cdef PyThread_type_lock start, end  # each is released as a signal
    cdef Transfer* transfer

    cdef bint is_drained(self) except -1:
        for slot in range(2):
            if status := self.api.query_event(self.events[slot]):
                self.device.take_error(status)
                return False
        return True

    cdef void run(self, Transfer* transfer) noexcept nogil:
        cdef size_t start, end, lead = <size_t>transfer.host & (transfer.span - 1)
        while fetch_and_add(&transfer.failures, 0) == 0:
            start = fetch_and_add(&transfer.taken, transfer.span)
            end = min(start + transfer.span - lead, transfer.nbytes)
            start = max(start, lead) - lead
            if start >= end:
                break
            if transfer.upward:
                self.send(transfer, start, end - start)
            else:
                self.receive(transfer, start, end - start)

    cdef bint make_room(self, Transfer* transfer, size_t nbytes) noexcept nogil:
        if self.filled + nbytes > SLOT:
            status = self.api.synchronize_event(self.events[1 - self.slot])
            if failed(transfer, status, &self.api.synchronize_event):
                return False
            self.slot, self.filled = 1 - self.slot, 0
        return True

    cdef void send(self, Transfer* transfer, size_t start, size_t nbytes) noexcept nogil:
        if not self.make_room(transfer, nbytes):
            return
        cdef char* place = self.memory + self.slot * SLOT + self.filled
        self.filled += (nbytes + 255) & ~255
        exchange(transfer, place, start, nbytes)
        status = self.api.upload(transfer.address + start, place, nbytes, self.stream)
        if not failed(transfer, status, &self.api.upload):
            self.mark(transfer, self.slot)

    cdef void receive(self, Transfer* transfer, size_t start, size_t nbytes) noexcept nogil:
        """The slots need no wait: uploads from them come earlier on the same stream."""
        cdef size_t sizes[2]
        cdef Address address = transfer.address + start
        cdef int slot
        if nbytes < 2 * LEAST_HALF:
            status = self.api.download(self.memory, address, nbytes, self.stream)
            if failed(transfer, status, &self.api.download):
                return
            status = self.api.synchronize_stream(self.stream)
            if not failed(transfer, status, &self.api.synchronize_stream):
                exchange(transfer, self.memory, start, nbytes)
            return
        sizes[0] = (nbytes // 2 + 255) & ~255
        sizes[1] = nbytes - sizes[0]
        for slot in range(2):
            status = self.api.download(
                self.memory + slot * SLOT, address + slot * sizes[0], sizes[slot], self.stream
            )
            if failed(transfer, status, &self.api.download) or not self.mark(transfer, slot):
                return
        if not transfer.width:
            # While the device copies. One call makes the pages faster than a fault for each.
            madvise(<void*>(<size_t>(transfer.host + start) & ~4095), nbytes, MADV_POPULATE_WRITE)
        for slot in range(2):
            status = self.api.synchronize_event(self.events[slot])
            if failed(transfer, status, &self.api.synchronize_event):
                return
            exchange(transfer, self.memory + slot * SLOT, start + slot * sizes[0], sizes[slot])

    cdef bint mark(self, Transfer* transfer, int slot) noexcept nogil:
        status = self.api.record_event(self.events[slot], self.stream)
        return not failed(transfer, status, &self.api.record_event)

    cdef bint find_thread(self) noexcept:
        if not self.has_thread and <long>PyThread_start_new_thread(serve, <void*>self) != -1:
            Py_INCREF(self)  # the thread never ends
            self.has_thread = True
        return self.has_thread

    cdef void join(self) noexcept nogil:
        if PyThread_acquire_lock(self.start, NOWAIT_LOCK):
            return  # the others were done before its thread woke
        for _ in range(SPINS):  # sleeping would take longer than a short span does
            if PyThread_acquire_lock(self.end, NOWAIT_LOCK):
                return
        PyThread_acquire_lock(self.end, WAIT_LOCK)


cdef void serve(void* lane) noexcept nogil:
    """A lane's thread. It never enters Python, so the interpreter's exit does not concern it."""
    while True:
        PyThread_acquire_lock((<Lane>lane).start, WAIT_LOCK)
        if (<Lane>lane).device.adopt_thread() == 0:
            (<Lane>lane).run((<Lane>lane).transfer)
        PyThread_release_lock((<Lane>lane).end)


cdef class StagingDevice(GpuDevice):

    def __init__(self, int ordinal):
        super().__init__(ordinal)
        self.lanes = []

    cdef int allocate_pinned(self, void** memory, size_t nbytes) noexcept nogil:
        return -1

    cdef int adopt_thread(self) noexcept nogil:
        """Make this the device of a thread of our own."""
        return -1

    def upload(self, Address address, size_t host, size_t nbytes, size_t stream):
        copy(self, True, address, host, nbytes, stream)

    def download(self, size_t host, Address address, size_t nbytes, size_t stream):
        copy(self, False, address, host, nbytes, stream)

    def copy_rows(self, bint upward, Address address, rows, size_t threads, size_t stream):
        cdef size_t nbytes = rows.height * rows.width
        cdef Transfer transfer = dense_transfer(upward, address, rows.start, nbytes, stream)
        if rows.height > 1:
            transfer.width, transfer.pitch = rows.width, rows.pitch
        return try_staging(self, &transfer, min(threads, MOST_LANES))


cdef Transfer dense_transfer(
    bint upward, Address address, size_t host, size_t nbytes, size_t stream
) noexcept:
    return Transfer(upward, address, <char*>host, nbytes, <void*>stream, 0, 0, 0, 0, 0, 0, NULL)


cdef bint try_staging(StagingDevice device, Transfer* transfer, size_t widest) except -1:
    previous = device.enter()
    try:
        staged = stage(device, transfer, widest)
    finally:
        device.leave(previous)
    device.check(transfer.status, transfer.function)
    return staged


cdef int copy(
    StagingDevice device, bint upward, Address address, size_t host, size_t nbytes, size_t stream
) except -1:
    cdef Transfer transfer
    cdef size_t size
    while True:
        size = min(nbytes, ROUND)
        transfer = dense_transfer(upward, address, host, size, stream)
        staged = try_staging(device, &transfer, WIDEST)
        if not staged and upward:
            GpuDevice.upload(device, address, host, size, stream)
        elif not staged:
            GpuDevice.download(device, host, address, size, stream)
        if size == nbytes:
            return 0
        address, host, nbytes = address + size, host + size, nbytes - size
        PyErr_CheckSignals()


cdef bint stage(StagingDevice device, Transfer* transfer, size_t widest) except -1:
    """Returns False if the transfer is left for the plain copy."""
    cdef Lane lane
    cdef size_t wanted = 1, share = SHARE if transfer.upward and not transfer.width else SLOW_SHARE
    cdef list lanes = []
    if transfer.nbytes >= SLOT:
        last = transfer.host + transfer.nbytes - 1
        if not transfer.width and is_pinned(device, transfer.host) and is_pinned(device, last):
            return False
        wanted = min(transfer.nbytes // share or 1, widest, <size_t>usable_cores())
    device.credit += transfer.nbytes + CALL_CREDIT
    try:
        while <size_t>len(lanes) < wanted:
            if (lane := take_lane(device, transfer.stream)) is None:
                break
            lanes.append(lane)
        if lanes:
            drive(lanes, transfer)
    finally:
        # After a failure the events may not cover the slots' work. Lanes in doubt stay taken.
        if not transfer.failures or settle(device, transfer.stream):
            for lane in lanes:
                lane.taken = False
    return len(lanes) > 0


cdef int drive(list lanes, Transfer* transfer) except -1:
    cdef Lane lane, own = lanes[0]
    cdef size_t count = len(lanes)
    # A download's span is a huge page, so that no two threads clear the same one.
    transfer.span = SLOT if transfer.upward else 2 * SLOT
    if count == 1 and transfer.nbytes < 2 * LEAST_SPAN:
        with nogil:
            if transfer.upward:
                own.send(transfer, 0, transfer.nbytes)
            else:
                own.receive(transfer, 0, transfer.nbytes)
        return 0
    while transfer.span > LEAST_SPAN and transfer.span * count > transfer.nbytes:
        transfer.span >>= 1

    cdef void* helpers[64]
    cdef int helping = 0
    for lane in lanes[1:]:
        if lane.find_thread():
            lane.transfer, helpers[helping] = transfer, <void*>lane
            helping += 1
    with nogil:
        # Waits spin, so only the caller waits for the stream's earlier work.
        if helping and not (transfer.upward and transfer.nbytes <= count * SLOT):
            status = own.api.synchronize_stream(transfer.stream)
            failed(transfer, status, &own.api.synchronize_stream)
        for i in range(helping):
            if transfer.upward:
                (<Lane>helpers[i]).make_room(transfer, transfer.span)
            PyThread_release_lock((<Lane>helpers[i]).start)
        own.run(transfer)
        for i in range(helping):
            (<Lane>helpers[i]).join()
    return 0


cdef bint is_pinned(StagingDevice device, char* host) except -1:
    cdef int ordinal = -1
    if status := device.api.pointer_attribute(&ordinal, device.api.device_ordinal, <Address>host):
        device.take_error(status)
    return status == 0 and ordinal >= 0


cdef bint settle(StagingDevice device, void* stream) noexcept:
    with nogil:
        status = device.api.synchronize_stream(stream)
    return status == 0


cdef Lane take_lane(StagingDevice device, void* stream):
    cdef Lane lane
    for lane in device.lanes:
        if not lane.taken and lane.stream == stream:
            lane.taken = True
            return lane
    for lane in device.lanes:
        if not lane.taken and lane.is_drained():
            lane.taken, lane.stream = True, stream
            return lane
    # Pinning is slow, so a lane is added only once enough has been copied to have paid for it.
    if device.credit < LANE_PRICE or <size_t>len(device.lanes) >= MOST_LANES:
        return None
    device.credit -= LANE_PRICE
    lane = Lane.__new__(Lane)
    lane.device, lane.api, lane.stream, lane.taken = device, device.api, stream, True
    device.lanes.append(lane)
    if equip(lane):
        return lane
    device.lanes.remove(lane)
    device.credit = 0
    return None


cdef bint equip(Lane lane) except -1:
    cdef int status = 0
    lane.start, lane.end = PyThread_allocate_lock(), PyThread_allocate_lock()
    with nogil:
        for slot in range(2):
            status = status or lane.api.create_event(&lane.events[slot], lane.api.untimed_event)
        status = status or lane.device.allocate_pinned(<void**>&lane.memory, 2 * SLOT)
    if status:
        for slot in range(2):
            if lane.events[slot] != NULL:
                lane.api.destroy_event(lane.events[slot])
        lane.device.take_error(status)
        return False
    PyThread_acquire_lock(lane.start, NOWAIT_LOCK)
    PyThread_acquire_lock(lane.end, NOWAIT_LOCK)
    return True
