"""What holds for every call, tried on each part of the mixed workload."""

import itertools

import pytest

import emulator
import gpuarray as ga

from .support import WAVE64, WORK, handle_of, in_new_thread
from .workload import PARTS

pytestmark = [pytest.mark.pooled, pytest.mark.lengthy]

each_machine = pytest.mark.parametrize("machine", [{}, WAVE64], ids=["cuda", "hip"])
WITH_STREAMS_OF_THEIR_OWN = ("streams", "graph", "peer_copies", "out_of_core")


@pytest.fixture(autouse=True)
def _any_route_will_do(monkeypatch):
    monkeypatch.setenv("GPUARRAY_FALLBACK", "ignore")


@pytest.mark.any_vendor
@pytest.mark.parametrize("part", [x for x in PARTS if x not in WITH_STREAMS_OF_THEIR_OWN])
def test_all_work_goes_to_the_current_stream(part):
    with ga.Stream() as stream, emulator.recording() as calls:
        PARTS[part](directly)
    work = [call for call in calls if call.name in WORK or hasattr(call, "batches")]
    assert {call.stream for call in work} - {None} == {handle_of(stream)}


def directly(function, /, *arguments, **keywords):
    return function(*arguments, **keywords)


@pytest.mark.any_vendor
@pytest.mark.parametrize("part", PARTS)
def test_each_call_waits_for_the_one_before_on_another_stream(part):
    streams = itertools.cycle([ga.Stream() for _ in range(3)])

    def on_the_next_stream(function, /, *arguments, **keywords):
        with next(streams):
            return function(*arguments, **keywords)

    PARTS[part](on_the_next_stream)


@pytest.mark.any_vendor
@pytest.mark.parametrize("part", [x for x in PARTS if x != "managed_memory"])
def test_each_call_works_from_a_thread_that_never_touched_the_device(part):
    def in_its_own_thread(function, /, *arguments, **keywords):
        return in_new_thread(lambda: function(*arguments, **keywords))

    PARTS[part](in_its_own_thread)


def run(script, machine):
    """Gives the output of a script, which must end silently."""
    prelude = """
        import gpuarray as ga
        from emulator.workload import PARTS
        kept = []
        def keeping(function, /, *arguments, **keywords):
            kept.append((function, arguments, keywords, function(*arguments, **keywords)))
            return kept[-1][-1]
    """
    process = emulator.run(prelude + script, env={"GPUARRAY_FALLBACK": "ignore"}, **machine)
    assert not process.stderr, process.stderr
    return process.stdout.strip()


@each_machine
def test_it_all_works_in_an_atexit_handler_and_may_be_left_alive(machine):
    script = """
        import atexit, sys
        @atexit.register
        def last():
            for name, part in PARTS.items():
                # Early releases of Python 3.12 start no thread by now.
                if name != "out_of_core" or sys.version_info[:2] != (3, 12):
                    part(keeping)
            print("done")
    """
    assert run(script, machine) == "done"


@each_machine
def test_a_forked_child_is_told_of_spawn_by_every_call_that_needs_the_device(machine):
    script = """
        import os, sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        for name, part in PARTS.items():
            # The calls of these cannot be repeated once the part has ended.
            if not name.startswith(("product split", "symmetric", "files")):
                part(keeping)
        if os.fork():
            sys.exit(os.wait()[1])
        refusals = 0
        for function, arguments, keywords, _ in kept:
            try:
                result = function(*arguments, **keywords)
                if isinstance(result, ga.ndarray):
                    result.get()
            except ga.DeviceError as error:
                assert "spawn" in str(error), error
                refusals += 1
        print(refusals / len(kept))
        sys.exit()  # with all that it has inherited still alive
    """
    assert float(run(script, machine)) > 0.9
