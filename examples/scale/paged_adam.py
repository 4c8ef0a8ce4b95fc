"""Adam with its two moments in 8 bits and in managed memory, beside the usual float32 Adam.

The state then takes a quarter of the room, and between steps can leave the device altogether.
"""

import gpuarray as ga

DECAYS, EPSILON = (0.9, 0.999), 1e-8


class Adam:
    def __init__(self, parameters, rate):
        self.parameters, self.rate, self.steps = parameters, rate, 0
        self.state = [self.keep(ga.zeros_like(p), ga.zeros_like(p)) for p in parameters]

    def keep(self, mean, square):
        return mean, square

    def recall(self, state):
        return state

    def step(self, gradients):
        self.steps += 1
        first, second = DECAYS
        for number, (p, g) in enumerate(zip(self.parameters, gradients, strict=True)):
            mean, square = self.recall(self.state[number])
            mean, square = first * mean + (1 - first) * g, second * square + (1 - second) * g * g
            size = ga.sqrt(square / (1 - second**self.steps))
            p -= self.rate / (1 - first**self.steps) * mean / (size + EPSILON)
            self.state[number] = self.keep(mean, square)


class PagedAdam(Adam):
    """The second moment is kept as its root, whose range is the gradient's and so suits FP8."""

    def keep(self, mean, square):
        moments = mean, ga.sqrt(square)
        with ga.memory.managed():
            state = [ga.quantize(x, "fp8_e4m3", scaling="row") for x in moments]
        for part in state:
            ga.memory.prefetch(part, "cpu")
        return state

    def recall(self, state):
        for part in state:
            ga.memory.prefetch(part)
        mean, root = (part.dequantize() for part in state)
        return mean, root * root


def train(optimizer, size=1024, width=128, steps=300):
    """Fit a network of two layers to another. Returns the loss at each step, and the optimizer."""
    rng = ga.random.default_rng(1)

    def layers():
        shapes = (32, width), (width, 16)
        return [rng.standard_normal(shape, dtype=ga.float32) / shape[0] ** 0.5 for shape in shapes]

    x, teacher, (w1, w2) = rng.standard_normal((size, 32), dtype=ga.float32), layers(), layers()
    y = ga.tanh(x @ teacher[0]) @ teacher[1]
    adam, losses = optimizer([w1, w2], rate=0.005), []
    for _ in range(steps):
        hidden = ga.tanh(x @ w1)
        error = hidden @ w2 - y
        losses.append((error**2).mean())
        adam.step([x.T @ (error @ w2.T * (1 - hidden**2)) / size, hidden.T @ error / size])
    return ga.array(losses).get(), adam


if __name__ == "__main__":
    for optimizer in (Adam, PagedAdam):
        losses, adam = train(optimizer)
        nbytes = sum(part.nbytes for state in adam.state for part in state)
        print(
            f"{optimizer.__name__:>9}: loss {losses[0]:.3f} to {losses[-1]:.5f}, {nbytes:,} bytes"
        )
