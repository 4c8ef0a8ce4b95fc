"""A multilayer perceptron learns to tell spirals apart, by backpropagation with momentum."""

import gpuarray as np


def spirals(size, arms, rng):
    labels = np.arange(size) % arms
    radius = rng.random(size)
    angle = 2 * np.pi * labels / arms + 4 * radius + 0.15 * rng.standard_normal(size)
    points = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    return points.astype(np.float32), labels


def forward(layers, x):
    """The input of each layer, and the logarithms of the classes' probabilities."""
    inputs = [x]
    for w, b in layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ w + b, 0))
    w, b = layers[-1]
    logits = inputs[-1] @ w + b
    logits -= logits.max(axis=1, keepdims=True)
    return inputs, logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def backward(layers, inputs, log_p, labels):
    delta = np.exp(log_p)
    delta[np.arange(len(labels)), labels] -= 1
    delta /= len(labels)
    gradients = []
    for (w, _), x in zip(reversed(layers), reversed(inputs), strict=True):
        gradients.insert(0, (x.T @ delta, delta.sum(axis=0)))
        delta = (delta @ w.T) * (x > 0)
    return gradients


def main(size=8192, width=128, batch=512, epochs=10):
    rng = np.random.default_rng(0)
    x, labels = spirals(size, 3, rng)
    layers = [
        (rng.standard_normal((m, n), dtype=np.float32) * (2 / m) ** 0.5, np.zeros(n, np.float32))
        for m, n in [(2, width), (width, width), (width, 3)]
    ]
    parameters = [p for layer in layers for p in layer]
    velocities = [np.zeros_like(p) for p in parameters]
    losses = []
    for _ in range(epochs):
        shuffled = np.argsort(rng.random(size))
        for rows in np.array_split(shuffled, size // batch):
            inputs, log_p = forward(layers, x[rows])
            losses.append(-log_p[np.arange(len(rows)), labels[rows]].mean())
            gradients = [g for pair in backward(layers, inputs, log_p, labels[rows]) for g in pair]
            for p, v, g in zip(parameters, velocities, gradients, strict=True):
                v *= 0.9
                v -= 4 / width * g
                p += v
    accuracy = (forward(layers, x)[1].argmax(axis=1) == labels).mean()
    return parameters, np.array(losses), accuracy


if __name__ == "__main__":
    _, losses, accuracy = main()
    print(f"loss {losses[0]:.3f} to {losses[-1]:.3f}, {accuracy:.1%} right")
