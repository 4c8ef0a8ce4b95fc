"""Price calls under Heston's stochastic volatility, stepping all the random paths through time."""

import gpuarray as np

SPOT, RATE = 100.0, 0.03
REVERSION, LONG_RUN, VOL_OF_VOL, CORRELATION = 2.0, 0.04, 0.3, -0.7


def main(paths=100_000, steps=50):
    rng = np.random.default_rng(0)
    dt = 1 / steps
    price, variance = np.full(paths, SPOT), np.full(paths, LONG_RUN)
    peak, drawdown = price.copy(), np.zeros(paths)
    for _ in range(steps):
        z1 = rng.standard_normal(paths)
        z2 = CORRELATION * z1 + (1 - CORRELATION**2) ** 0.5 * rng.standard_normal(paths)
        v = np.maximum(variance, 0)
        price *= np.exp((RATE - v / 2) * dt + np.sqrt(v * dt) * z1)
        variance += REVERSION * (LONG_RUN - v) * dt + VOL_OF_VOL * np.sqrt(v * dt) * z2
        peak = np.maximum(peak, price)
        drawdown = np.maximum(drawdown, 1 - price / peak)

    strikes = np.linspace(80, 120, 5)
    payoffs = np.exp(-RATE) * np.maximum(price - strikes[:, None], 0)
    return payoffs.mean(axis=1), payoffs.std(axis=1) / paths**0.5, np.mean(drawdown > 0.25)


if __name__ == "__main__":
    calls, errors, risk = main()
    print(f"at the money {calls[2]:.3f} +- {errors[2]:.3f}; {risk:.1%} of paths lose a quarter")
