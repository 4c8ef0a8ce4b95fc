"""Price an Asian option with a barrier, and measure the risk of the stock, from random paths."""

import gpuarray as np

SPOT, STRIKE, BARRIER, RATE, VOLATILITY = 100.0, 100.0, 80.0, 0.03, 0.25


def main(paths=100_000, steps=64):
    rng = np.random.default_rng(0)
    dt = 1 / steps
    shocks = rng.standard_normal((paths // 2, steps))
    shocks = np.concatenate([shocks, -shocks])
    returns = (RATE - VOLATILITY**2 / 2) * dt + VOLATILITY * np.sqrt(dt) * shocks
    prices = SPOT * np.exp(np.cumsum(returns, axis=1))

    alive = np.all(prices > BARRIER, axis=1)
    payoff = np.exp(-RATE) * np.clip(prices.mean(axis=1) - STRIKE, 0, None) * alive
    # The stock's own expected value is known, so its sampling error can be taken out.
    control = np.exp(-RATE) * prices[:, -1] - SPOT
    covariance = np.cov(payoff, control)
    estimates = payoff - covariance[0, 1] / covariance[1, 1] * control
    pairs = estimates.reshape(2, -1).mean(axis=0)

    fall = 1 - prices.min(axis=1) / SPOT
    counts, _ = np.histogram(fall, bins=20, range=(0, 1))
    error = pairs.std(ddof=1) / np.sqrt(pairs.size)
    return pairs.mean(), error, np.percentile(fall, [50, 99]), counts


if __name__ == "__main__":
    price, error, (usual, rare), _ = main()
    print(f"price {price:.3f} +- {error:.3f}; worst fall {usual:.1%}, and {rare:.1%} once in 100")
