"""Track many targets at once, each with a Kalman filter of its own, from noisy positions."""

import gpuarray as np

DT = 0.1


def step(x, p, z, seen, f, q, h, r):
    """Predict, and correct the targets that were seen. All but f, q and h are stacks."""
    x = x @ f.T
    p = f @ p @ f.T + q
    innovation = z - x @ h.T
    s = h @ p @ h.T + r
    gain = np.linalg.solve(s, h @ p).transpose(0, 2, 1)
    gain[~seen] = 0
    x = x + np.einsum("nij,nj->ni", gain, innovation)
    p = (np.eye(4) - gain @ h) @ p
    surprise = np.einsum("ni,nij,nj->n", innovation, np.linalg.inv(s), innovation)
    likelihood = -0.5 * (surprise + np.linalg.slogdet(2 * np.pi * s)[1])
    return x, p, np.where(seen, likelihood, 0)


def main(size=20_000, steps=30):
    rng = np.random.default_rng(0)
    f = np.eye(4) + DT * np.eye(4, k=2)
    q = 0.1 * np.kron(np.array([[DT**3 / 3, DT**2 / 2], [DT**2 / 2, DT]]), np.eye(2))
    h = np.eye(2, 4)
    noise = rng.uniform(0.2, 1, size)
    r = noise[:, None, None] ** 2 * np.eye(2)

    truth = rng.standard_normal((size, 4))
    x, p, total = np.zeros((size, 4)), np.tile(np.eye(4), (size, 1, 1)), np.zeros(size)
    jolt = np.linalg.cholesky(q)
    for _ in range(steps):
        truth = truth @ f.T + rng.standard_normal((size, 4)) @ jolt.T
        z = truth[:, :2] + noise[:, None] * rng.standard_normal((size, 2))
        x, p, likelihood = step(x, p, z, rng.random(size) < 0.9, f, q, h, r)
        total += likelihood
    error = np.sqrt(np.mean((x - truth) ** 2))
    return x, total, error, np.sqrt(np.diagonal(p, axis1=1, axis2=2).mean())


if __name__ == "__main__":
    _, _, error, expected = main()
    print(f"error {error:.4f}, where the filters expect {expected:.4f}")
