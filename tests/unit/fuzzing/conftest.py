import random

import pytest


@pytest.fixture
def rounds(request):
    """For each round a generator with a seed of its own, so that one can be run alone."""
    scale = request.config.getoption("--programs")
    return lambda count: map(random.Random, range(max(int(count * scale), count)))
