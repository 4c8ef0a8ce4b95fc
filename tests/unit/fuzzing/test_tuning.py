"""A damaged tuning file is as good as the whole one, or as none."""

import json
from collections import Counter

import numpy as np

import gpuarray as ga
from conformance.compare import assert_equal
from gpuarray._core.product import forget_plans
from gpuarray._gemm import table, winners

from .damage import about, damaged_bytes, damaged_value, little_memory


def test_tuning_files(rounds, tmp_path, monkeypatch, request):
    monkeypatch.setenv("GPUARRAY_CACHE_DIR", str(tmp_path))
    request.addfinalizer(forget_plans)
    host = np.arange(48, dtype="float32").reshape(6, 8)
    a, b = ga.asarray(host), ga.asarray(host.T.copy())
    untuned, tuned = str(ga.explain(a, b)), str(ga.tune(a, b))
    (path,) = tmp_path.glob("tuning/*/*")
    whole, outcomes = path.read_bytes(), Counter()
    for rng in rounds(300):
        if rng.random() < 0.5:
            damaged = damaged_bytes(rng, whole)
        else:
            entry = damaged_value(rng, json.loads(whole), [*table.ROUTES, "algorithm 1"])
            damaged = json.dumps(entry).encode()
        path.write_bytes(damaged)
        winners._shelf.cache_clear()
        forget_plans()
        with about(damaged), little_memory():
            assert_equal(a @ b, host @ host.T)
            plan = str(ga.explain(a, b))
            # Without its checksum, an entry is one of those from before they had any.
            assert plan in (tuned, untuned) or b"checksum" not in damaged
            outcomes[plan] += 1
    assert outcomes[tuned] > 2 and outcomes[untuned] > 200
