"""A rotating cluster of stars, with all pairs of forces and leapfrog steps."""

import gpuarray as np

SOFTENING = 0.1


def accelerations(position, mass):
    apart = position[np.newaxis, :, :] - position[:, np.newaxis, :]
    inverse_cubes = (np.sum(apart**2, axis=-1) + SOFTENING**2) ** -1.5
    np.fill_diagonal(inverse_cubes, 0)
    return np.einsum("ijk,ij,j->ik", apart, inverse_cubes, mass)


def energy(position, velocity, mass):
    i, j = np.triu_indices(len(mass), k=1)
    distance = np.hypot(np.linalg.norm(position[i] - position[j], axis=1), SOFTENING)
    return 0.5 * mass @ np.square(velocity).sum(axis=1) - np.sum(mass[i] * mass[j] / distance)


def main(size=500, steps=20, dt=0.01):
    rng = np.random.default_rng(0)
    mass = np.exp(0.5 * rng.standard_normal(size))
    mass /= mass.sum()
    position = rng.standard_normal((size, 3))
    velocity = np.cross([0, 0, 0.3], position) + 0.2 * rng.standard_normal((size, 3))
    velocity -= np.average(velocity, axis=0, weights=mass)

    before = energy(position, velocity, mass)
    pull = accelerations(position, mass)
    for _ in range(steps):
        velocity += dt / 2 * pull
        position += dt * velocity
        pull = accelerations(position, mass)
        velocity += dt / 2 * pull
    spin = mass @ np.cross(position, velocity)
    return position, spin, before, energy(position, velocity, mass)


if __name__ == "__main__":
    _, spin, before, after = main()
    print(f"energy {before:.6f} to {after:.6f}, angular momentum {np.linalg.norm(spin):.4f}")
