"""From a recording's notes to a replay's plan: where memory lies, and where the host steps in."""

from dataclasses import dataclass, field

from gpuarray._graph.actions import Copies
from gpuarray._graph.gaps import Gaps
from gpuarray._graph.tape import Check, Effect, Entry, Places, Slot, Step, Upload
from gpuarray._runtime.context import Context

# The bases that slots lie at. Those of the groups of arguments follow, then those of the results.
HELD, SCRATCH, FIRST_GROUP = 0, 1, 2

# A graph's addresses are fixed. Small arguments and results are copied, so that one graph serves
# all calls. Large ones are used where they lie, with a graph for each set of addresses that recurs.
LARGEST_COPIED = 2 << 20
MOST_COPIED = 8 << 20
MOST_HELD_TEMPORARIES = 16 << 20
_MOST_DRAWN_AHEAD = 8 << 20
_ALIGNMENT = 512


@dataclass
class Segment:
    """Launches of random numbers, whose words change; then one graph; then a wait for flags."""

    draws: list[Step] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    has_effects: bool = False  # by its end, this or an earlier one has written outside


class Schedule:
    """`inward` and `outward` list the copied slots, each with the base that it stands for."""

    def __init__(
        self, context: Context, tape: list[Entry], groups: list[Slot | None], results: list[Slot]
    ) -> None:
        self.held_bytes = self.scratch_bytes = 0
        self.constants = bytearray()
        self.segments = _segments(self._without_uploads(context, tape))
        self.inward: list[tuple[int, Slot]] = []
        self.outward: list[tuple[int, Slot]] = []
        self.bound: list[int] = []  # the bases that a graph depends on
        self._place_given([*groups, *results])
        self._place_temporaries()

    def _hold(self, slot: Slot) -> None:
        slot.base, slot.offset = HELD, self.held_bytes + slot.skew
        self.held_bytes += _rounded(slot.skew + slot.nbytes)

    def _without_uploads(self, context: Context, tape: list[Entry]) -> list[Step | Check | Effect]:
        """What was uploaded stays on the device, and is copied only to where it may change."""
        entries: list[Step | Check | Effect] = []
        for entry in tape:
            if not isinstance(entry, Upload):
                entries.append(entry)
                continue
            target, offset, data = entry
            if target and (target.kind, target.writes, target.nbytes) == (
                "temporary",
                1,
                len(data),
            ):
                constant, target.kind = target, "constant"
            else:
                constant = Slot(
                    "constant", len(data), (offset + (target.skew if target else 0)) % 16
                )
                places: Places = ((0, constant), (1, target)) if target else ((0, constant),)
                entries.append(Step(Copies(context, [len(data)]), [0, offset], places, not target))
            self._hold(constant)
            self.constants += bytes(constant.offset - len(self.constants)) + data
        return entries

    def _place_given(self, slots: list[Slot | None]) -> None:
        used = [(base, x) for base, x in enumerate(slots, FIRST_GROUP) if x and x.is_used]
        room = MOST_COPIED
        for base, slot in sorted(used, key=lambda entry: entry[1].nbytes):
            # Copying back would also write the gaps, which another thread may be using.
            if slot.nbytes > min(room, LARGEST_COPIED) or (slot.writes and not slot.is_dense):
                slot.base = base
                self.bound.append(base)
                continue
            room -= slot.nbytes
            self._hold(slot)
            if slot.kind == "argument":
                self.inward.append((base, slot))
            if slot.kind == "result" or slot.writes:
                self.outward.append((base, slot))

    def _place_temporaries(self) -> None:
        """Each takes the first gap that is free from its first use to its last."""
        uses: list[list[Slot]] = []
        for segment in self.segments:
            uses += [[slot for _, slot in step.places] for step in segment.draws + segment.steps]
            uses += [[check.slot] for check in segment.checks]
        last = {slot: time for time, used in enumerate(uses) for slot in used}
        starts: dict[Slot, int] = {}
        gaps = Gaps()
        for time, used in enumerate(uses):
            temporaries = [slot for slot in dict.fromkeys(used) if slot.kind == "temporary"]
            for slot in temporaries:
                if slot not in starts:
                    starts[slot] = gaps.take(_rounded(slot.nbytes))
            for slot in temporaries:
                if last[slot] == time:
                    gaps.give_back(starts[slot], _rounded(slot.nbytes))

        total = gaps.total
        base, origin = HELD, self.held_bytes
        if total <= MOST_HELD_TEMPORARIES:
            self.held_bytes += total
        else:
            base, origin, self.scratch_bytes = SCRATCH, 0, total
            self.bound.append(SCRATCH)
        for slot, start in starts.items():
            slot.base, slot.offset = base, origin + start


def _segments(entries: list[Step | Check | Effect]) -> list[Segment]:
    """A check is put off until the next, so that they share a wait, but never past an effect."""
    ends, last_check = set(), None
    for time, entry in enumerate([*entries, Effect()]):
        if isinstance(entry, Check):
            last_check = time
        elif isinstance(entry, Effect):
            ends.add(last_check)

    segments = [Segment()]
    seen: set[Slot] = set()
    checks: list[Check] = []
    ahead = 0
    for time, entry in enumerate(entries):
        segment = segments[-1]
        if isinstance(entry, Effect):
            segment.has_effects = True
        elif isinstance(entry, Check):
            checks.append(entry)
            if time in ends:
                segment.checks, checks = checks, []
                segments.append(Segment(has_effects=segment.has_effects))
        else:
            slots = {slot for _, slot in entry.places}
            if entry.draw is None:
                segment.steps.append(entry)
            else:
                # It may go ahead of the graph if it uses nothing but memory of its own.
                ahead += sum(slot.nbytes for slot in slots)
                tied = entry.uses_outside or any(x in seen or x.kind == "argument" for x in slots)
                if segment.steps and (tied or ahead > _MOST_DRAWN_AHEAD):
                    segments.append(Segment(has_effects=segment.has_effects))
                    ahead = 0
                segments[-1].draws.append(entry)
            seen |= slots
    return segments


def _rounded(nbytes: int) -> int:
    return -(-nbytes // _ALIGNMENT) * _ALIGNMENT
