"""Gaussian process regression, with the length scale chosen by the marginal likelihood."""

import gpuarray as np

NOISE = 0.1


def kernel(a, b, scale):
    return np.exp(-0.5 * (np.subtract.outer(a, b) / scale) ** 2)


def fit(x, y, scale):
    covariance = kernel(x, x, scale)
    covariance[np.diag_indices_from(covariance)] += NOISE**2
    factor = np.linalg.cholesky(covariance)
    whitened = np.linalg.solve(factor, y)
    evidence = -whitened @ whitened / 2 - np.log(np.diag(factor)).sum()
    return factor, whitened, evidence - len(x) / 2 * np.log(2 * np.pi)


def main(size=1000, predictions=500):
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(-5, 5, size))
    y = np.sinc(x) + NOISE * rng.standard_normal(size)

    scales = np.logspace(-0.7, 0.5, 4)
    evidence = np.array([fit(x, y, scale)[2] for scale in scales])
    scale = scales[np.argmax(evidence)]

    factor, whitened, _ = fit(x, y, scale)
    grid = np.linspace(x.min(), x.max(), predictions)
    v = np.linalg.solve(factor, kernel(x, grid, scale))
    mean, deviation = v.T @ whitened, np.sqrt(1 - np.sum(v**2, axis=0))
    return scale, evidence, mean, deviation, np.abs(mean - np.sinc(grid)).max()


if __name__ == "__main__":
    scale, _, _, deviation, error = main()
    print(f"length scale {scale:.2f}, deviation {deviation.mean():.3f}, worst error {error:.3f}")
