"""The leading singular triplets of a large matrix, from a random sketch of its range."""

import gpuarray as np


def randomized_svd(a, rank, rng, oversampling=10, power_steps=2):
    q, _ = np.linalg.qr(a @ rng.standard_normal((a.shape[1], rank + oversampling)))
    for _ in range(power_steps):
        q, _ = np.linalg.qr(a.T @ q)
        q, _ = np.linalg.qr(a @ q)
    u, s, vt = np.linalg.svd(q.T @ a, full_matrices=False)
    u, s, vt = q @ u[:, :rank], s[:rank], vt[:rank]
    # Each pair of vectors is known only up to a sign: make its largest entry positive.
    signs = np.sign(u[np.abs(u).argmax(axis=0), np.arange(rank)])
    return u * signs, s, vt * signs[:, np.newaxis]


def main(size=2000, rank=20):
    rng = np.random.default_rng(0)
    weights = np.logspace(0, -2, rank)
    a = rng.standard_normal((2 * size, rank)) @ np.diag(weights) @ rng.standard_normal((rank, size))
    a += 1e-4 * rng.standard_normal(a.shape)
    u, s, vt = randomized_svd(a, rank, rng)
    error = np.linalg.norm(a - (u * s) @ vt) / np.linalg.norm(a)
    return u, s, vt, error


if __name__ == "__main__":
    _, values, _, error = main()
    print(f"singular values {values[0]:.1f} to {values[-1]:.1f}, relative error {error:.1e}")
