"""SciPy and scikit-learn in array API mode, and matplotlib, given our arrays."""

import io

import numpy as np
import pytest

import gpuarray as ga

pytestmark = [
    pytest.mark.composed,
    pytest.mark.xdist_group("neighbours"),
    pytest.mark.usefixtures("strict"),
]


@pytest.fixture
def sklearn():
    sklearn = pytest.importorskip("sklearn")
    with sklearn.config_context(array_api_dispatch=True):
        yield sklearn


@pytest.fixture
def samples(rng):
    return rng.normal(size=(200, 8)) * np.arange(1, 9)


def assert_near(actual, expected):
    assert isinstance(actual, ga.ndarray)
    np.testing.assert_allclose(actual.get(), expected, rtol=1e-9, atol=1e-9, strict=True)


@pytest.mark.parametrize("solver", ["full", "covariance_eigh"])
def test_pca(solver, samples, sklearn):
    from sklearn.decomposition import PCA

    ours, theirs = (PCA(3, svd_solver=solver).fit(x) for x in (ga.array(samples), samples))
    assert_near(ours.components_, theirs.components_)
    assert_near(ours.transform(ga.array(samples)), theirs.transform(samples))


def test_ridge_regression(samples, rng, sklearn):
    from sklearn.linear_model import Ridge

    targets = samples @ rng.normal(size=8) + rng.normal(size=200)
    ours = Ridge(alpha=2, solver="svd").fit(ga.array(samples), ga.array(targets))
    theirs = Ridge(alpha=2, solver="svd").fit(samples, targets)
    assert_near(ours.coef_, theirs.coef_)
    assert_near(ours.predict(ga.array(samples)), theirs.predict(samples))


@pytest.mark.parametrize(
    "call",
    [
        "special.logsumexp(x, axis=1)",
        "special.softmax(x, axis=0)",
        "fft.rfft(x)",
        "stats.zscore(x)",
        "stats.skew(x)",
    ],
)
def test_scipy(call, samples):
    names = {name: pytest.importorskip(f"scipy.{name}") for name in ("special", "fft", "stats")}
    assert_near(eval(call, {**names, "x": ga.array(samples)}), eval(call, {**names, "x": samples}))


def test_matplotlib_draws_the_same_picture(samples):
    figures = pytest.importorskip("matplotlib.figure")

    def picture(x):
        figure = figures.Figure(figsize=(3, 2), dpi=50)
        lines, image, points, bars, contours = figure.subplots(1, 5)
        lines.plot(x[:, 0], x[:, 1:3])
        lines.axhline(x.max())
        image.imshow(x)
        points.scatter(x[:, 0], x[:, 1], c=x[:, 2])
        bars.hist(x[:, 0])
        contours.contourf(x[:8])
        figure.savefig(pixels := io.BytesIO(), format="raw")
        return pixels.getvalue()

    assert picture(ga.array(samples)) == picture(samples)
