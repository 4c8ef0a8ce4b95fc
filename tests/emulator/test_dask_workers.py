"""Two worker processes on a machine with two GPUs."""

from pathlib import Path

import pytest

import emulator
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


@pytest.mark.xdist_group("dask")
def test_a_client_and_scheduler_with_no_gpu_use_the_workers_gpus(tmp_path):
    script = f"""
        import dask, dask.array as da, distributed, numpy as np
        import gpuarray as ga, gpuarray.dask

        assert ga.devices() == [ga.Device("cpu")]
        host = np.arange(64.0).reshape(8, 8)
        with dask.config.set({{"array.backend": "gpuarray"}}):
            made = da.ones((8, 8), chunks=4), da.random.default_rng(0).random((8, 8), chunks=4)
        sent = da.from_array(host, 4).to_backend("gpuarray"), da.from_array(ga.asarray(host), 4)
        options = dict(n_workers=2, threads_per_worker=1, preload=[{PRELOAD!r}])
        with (
            distributed.LocalCluster(**options, **{ON_FREE_PORTS}) as cluster,
            distributed.Client(cluster) as client,
        ):
            client.register_plugin(ga.dask.AssignDevices())
            for x in (*made, *sent):
                kept = client.persist(x @ x.T)
                kinds = client.map(lambda a: a.device.kind, distributed.futures_of(kept, client))
                found, values = kept.compute(), x.compute().get()
                np.testing.assert_allclose(found.get(), values @ values.T, rtol=1e-14)
                print(*set(client.gather(kinds)), found.device)
    """
    process = emulator.run(script, cuda=False, env={"TMPDIR": str(tmp_path)})
    assert process.stdout.splitlines() == ["cuda cpu"] * 4
