"""Two-dimensional turbulence: the vorticity equation, pseudo-spectrally, with Heun's method."""

import gpuarray as np


def main(size=128, steps=100, viscosity=1e-3):
    kx = np.fft.rfftfreq(size, 1 / size)
    ky = np.fft.fftfreq(size, 1 / size)[:, None]
    k2 = kx**2 + ky**2
    inverse_k2 = 1 / np.where(k2 > 0, k2, np.inf)
    resolved = (np.abs(kx) < size / 3) & (np.abs(ky) < size / 3)

    def advection(w):
        stream = w * inverse_k2
        u, v = np.fft.irfft2(1j * ky * stream), np.fft.irfft2(-1j * kx * stream)
        wx, wy = np.fft.irfft2(np.stack([1j * kx * w, 1j * ky * w]))
        return -np.fft.rfft2(u * wx + v * wy) * resolved

    rng = np.random.default_rng(0)
    w = np.fft.rfft2(rng.standard_normal((size, size))) * k2 * np.exp(-k2 / 16) * resolved
    w /= np.fft.irfft2(w).std()
    dt = 2 / size
    decay = np.exp(-viscosity * k2 * dt)
    for _ in range(steps):
        slope = advection(w)
        w = (w + dt / 2 * slope) * decay + dt / 2 * advection((w + dt * slope) * decay)

    shells = np.rint(np.sqrt(k2)).astype(int)
    energy = np.abs(w) ** 2 * inverse_k2 / size**4
    return np.fft.irfft2(w), np.bincount(shells.ravel(), weights=energy.ravel())


if __name__ == "__main__":
    vorticity, spectrum = main()
    print(f"enstrophy {np.mean(vorticity**2) / 2:.4f}, most energy at k = {spectrum.argmax()}")
