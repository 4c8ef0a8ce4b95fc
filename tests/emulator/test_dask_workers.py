"""Two worker processes on a machine with two GPUs."""

from pathlib import Path

import pytest

from clusters import ON_FREE_PORTS

# Each worker has an emulator of its own.
PRELOAD = f"""
import sys
sys.path.append({str(Path(__file__).parents[1])!r})
import emulator
emulator.install()
"""


@pytest.mark.xdist_group("dask")
def test_each_worker_gets_a_gpu_of_its_own_and_all_its_arrays_there(monkeypatch, tmp_path):
    import dask.array as da
    import distributed
    import numpy as np

    import gpuarray as ga

    monkeypatch.setenv("GPUARRAY_DEVICE", "cuda")
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # where the claims are
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, preload=[PRELOAD], **ON_FREE_PORTS
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        for _ in range(2):
            client.register_plugin(ga.dask.AssignDevices())
        defaults = client.run(lambda: str(ga.default_device()))
        assert sorted(defaults.values()) == ["cuda:0", "cuda:1"]
        chunk = ga.asarray([1.0], device="cpu")
        for worker, device in defaults.items():
            chunk = client.submit(ga.add, chunk, 1, workers=[worker])
            assert (
                client.submit(lambda a: str(a.device), chunk, workers=[worker]).result() == device
            )
        assert chunk.result().tolist() == [3]

        host = np.arange(64.0).reshape(8, 8)
        x = da.from_array(host, 4).to_backend("gpuarray")
        np.testing.assert_array_equal((x @ x).compute(scheduler=client).get(), host @ host)
