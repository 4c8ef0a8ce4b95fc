import pytest

import emulator

pytest.register_assert_rewrite("emulator.failures", "emulator.support")


def pytest_configure(config):
    config.addinivalue_line("markers", "any_vendor: also runs on the emulated AMD devices")


@pytest.fixture(scope="session", autouse=True)
def _default_device_first(device):
    """The first device that a thread uses stays its current one, and tests count on which."""
    import gpuarray as ga

    ga.zeros(1).get()


@pytest.fixture(autouse=True)
def _on_the_emulator(request):
    """A process has one driver, so these tests cannot share one with another device's."""
    name = request.config.getoption("--device", default="emulator")
    allowed = emulator.SETUPS if request.node.get_closest_marker("any_vendor") else ["emulator"]
    if name not in allowed:
        pytest.skip("needs --device emulator")
    emulator.install(**emulator.SETUPS[name])
    yield
    emulator.check()


@pytest.fixture
def fresh_plans(monkeypatch):
    """No remembered plan or warning, and none left behind: a refusal outlives its cause."""
    from gpuarray._core.product import forget_plans
    from gpuarray._runtime import fallback

    monkeypatch.setattr(fallback, "_reported", set())
    forget_plans()
    yield
    forget_plans()
