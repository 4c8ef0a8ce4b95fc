"""Print the table of errors in docs/details/split.md. Needs a GPU that splits float32."""

import sys
from pathlib import Path

import gpuarray as ga

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from conformance.test_split_accuracy import DATA, normal, positive

MODES = ("native", "auto", "fp16x3")


def diagonal(rng, m, n, k):
    a, b = normal(rng, m, n, k)
    return a, ga.diag(b[0])


def sparse(rng, m, n, k):
    """About four terms in each sum."""
    a, b = normal(rng, m, n, k)
    return a, b * (rng.random(b.shape) < 4 / k)


def scaled_permutation(rng, m, n, k):
    a, b = diagonal(rng, m, n, k)
    return a, b[rng.permutation(k)]


def errors(a, b, mode):
    exact = ga.matmul(a, b, dtype=ga.result_type(a.dtype, ga.float64), precision="native")
    scale = ga.matmul(abs(a), abs(b), dtype=ga.float64, precision="native")
    error = abs(ga.matmul(a, b, precision=mode) - exact)
    in_norm = ga.linalg.norm(error) / ga.linalg.norm(exact)
    return f"{float(ga.nanmax(error / scale)):.1e}; {float(in_norm):.1e}"


def main():
    cases = [(data, 4096, 4096) for data in (*DATA, diagonal, sparse, scaled_permutation)]
    cases += [(data, n, k) for n, k in [(4096, 128), (512, 10**6)] for data in (normal, positive)]
    print("| Data | m = n | k |", " | ".join(f'`"{mode}"`' for mode in MODES), "|")
    print("|---|--:|--:|---|---|---|")
    for data, n, k in cases:
        a, b = data(ga.random.default_rng(0), n, n, k)
        assert ga.explain(a, b).route == "split"
        cells = [errors(a, b, mode) for mode in MODES[: 2 if a.dtype.kind == "c" else 3]]
        name = data.__name__.replace("_", " ")
        print(f"| {name} | {n} | {k} |", " | ".join([*cells, ""][:3]), "|")


if __name__ == "__main__":
    main()
