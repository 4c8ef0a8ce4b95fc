"""Classify points by a vote among their nearest neighbours."""

import gpuarray as np


def nearest(known, queries, k):
    """The indices of each query's k nearest points, closest first, and their distances."""
    squares = np.einsum("ij,ij->i", queries, queries)[:, None] + np.sum(known**2, axis=1)
    squares -= 2 * queries @ known.T
    chosen = np.argpartition(squares, k, axis=1)[:, :k]
    squares = np.take_along_axis(squares, chosen, axis=1)
    order = np.argsort(squares, axis=1)
    rows = np.arange(len(queries))[:, None]
    return chosen[rows, order], np.sqrt(squares[rows, order].clip(min=0))


def main(size=20_000, queries=1000, dimensions=32, classes=5, k=9):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, classes, size + queries)
    means = 0.5 * rng.standard_normal((classes, dimensions))
    points = means[labels] + rng.standard_normal((size + queries, dimensions))
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    known, unknown = np.split(points, [size])

    neighbours, distances = nearest(known, unknown, k)
    votes = (labels[neighbours][..., None] == np.arange(classes)).sum(axis=1)
    return neighbours, distances, np.mean(votes.argmax(axis=1) == labels[size:])


if __name__ == "__main__":
    _, distances, accuracy = main()
    print(f"{accuracy:.1%} right, median distance {np.median(distances):.2f}")
