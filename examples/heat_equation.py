"""Heat spreads through a plate from a hot edge and a heater, by explicit finite differences."""

import gpuarray as np


def main(size=256, steps=500, diffusivity=1.0):
    dx = 1 / (size - 1)
    dt = 0.2 * dx**2 / diffusivity
    x = np.linspace(0, 1, size)
    heater = 5000 * np.exp(-((x - 0.5) ** 2 + (x[:, None] - 0.3) ** 2) / 0.005)

    u = np.zeros((size, size))
    u[0, :] = 100 * np.sin(np.pi * x)
    means = []
    for step in range(steps):
        laplacian = (
            u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        ) / dx**2
        u[1:-1, 1:-1] += dt * (diffusivity * laplacian + heater[1:-1, 1:-1])
        u[-1, :] = u[-2, :]  # this edge is insulated
        if step % 20 == 0:
            means.append(float(u.mean()))
    return u, np.array(means)


if __name__ == "__main__":
    temperature, means = main()
    print(f"mean {means[0]:.2f} to {means[-1]:.2f}, and {temperature[77, 128]:.2f} at the heater")
