"""gpuarray and its peers behind one interface. A peer is imported only when it is asked for."""

from collections.abc import Callable, Sequence

import gpuarray as ga
from gpuarray._bench.libraries.base import Library, UnusablePeerError
from gpuarray._bench.libraries.cupy import CuPy
from gpuarray._bench.libraries.jax import Jax
from gpuarray._bench.libraries.numpy import NumPy
from gpuarray._bench.libraries.torch import Torch
from gpuarray._bench.measuring.results import describe

PEERS: dict[str, Callable[[ga.Device], Library]] = {
    peer.name: peer for peer in (CuPy, Torch, Jax, NumPy)
}


def load_peers(names: Sequence[str], device: ga.Device) -> tuple[list[Library], dict[str, str]]:
    """The peers that can run on this device, and the reason for each that cannot."""
    peers: list[Library] = []
    missing: dict[str, str] = {}
    for name in names:
        try:
            peers.append(PEERS[name](device))
        except UnusablePeerError as error:
            missing[name] = str(error)
        except Exception as error:  # a broken install can raise anything
            absent = isinstance(error, ModuleNotFoundError) and error.name == name
            missing[name] = "it is not installed" if absent else describe(error)
    return peers, missing
