"""Random products: any shape, layout and type that fits a budget of memory and arithmetic."""

import math
import random
from collections.abc import Callable

from gpuarray._bench.measuring.data import Shape, dtype_named
from gpuarray._bench.suites.science.families import FULL_SIDE
from gpuarray._bench.suites.science.formulas import GENERAL, Formula, Layout

# How often each type is drawn, and its most arithmetic: some milliseconds of the plain call.
_DTYPES = {
    "float16": (5, 5e11),
    "bfloat16": (4, 5e11),
    "float32": (10, 2e11),
    "float64": (8, 2e11),
    "complex64": (4, 2e11),
    "complex128": (4, 2e11),
    **{f"{sign}int{bits}": (1, 3e10) for bits in (8, 16, 32, 64) for sign in ("", "u")},
}
_MOST_BYTES = 2**30
_LONGEST = 2**24
_LONGEST_INTEGER_SUM = 2**20  # a peer takes 0.2 s over this, however few the sums
_SHORT = 64
_LEAST_SIDE = 32  # below which the budgets would leave too little to draw


def sweep(seed: int, count: int, side: int) -> list[Formula]:
    """The budgets grow with `side`. A longer sweep begins with the cases of a shorter one."""
    drawer = _Drawer(seed, max(side, _LEAST_SIDE) / FULL_SIDE)
    return [drawer.formula() for _ in range(count)]


class _Drawer:
    def __init__(self, seed: int, scale: float) -> None:
        self._random, self._scale = random.Random(seed), scale
        self._multiple = 1

    def formula(self) -> Formula:
        """Only the sizes and layouts are drawn again, so the budgets favour no form or type."""
        forms: dict[Callable[[], list[Shape]], int] = {
            self._matrices: 5,
            self._squarish: 4,
            self._with_vector: 4,
            self._stacks: 3,
            self._broadcast: 2,
            self._alone: 2,
        }
        (form,) = self._random.choices([*forms], [*forms.values()])
        (dtype,) = self._random.choices([*_DTYPES], [weight for weight, _ in _DTYPES.values()])
        # Sizes drawn at random are seldom round, but those that people choose often are.
        self._multiple = self._random.choice((1, 1, 1, 8, 64))
        # Left to chance, most products would be over before the next could be launched.
        least_share = self._random.choice((0, 1 / 32))
        while True:
            a, *b = map(self._layout, form())
            code = GENERAL if b else self._with_itself(a.shape, dtype)
            formula = Formula(dtype, a, b[0] if b else None, code)
            if least_share <= self._share_of_budget(formula) <= 1:
                return formula

    def _share_of_budget(self, formula: Formula) -> float:
        batch, m, n, k = formula.sizes
        if k > _LONGEST_INTEGER_SUM and dtype_named(formula.dtype).kind in "iu":
            return math.inf
        # A peer may copy a broadcast operand for every matrix of the stack.
        values = math.prod(batch) * (m * k + k * n + m * n)
        values = max(values, sum(layout.stored_size for layout in formula.layouts))
        return max(
            values * dtype_named(formula.dtype).itemsize / (_MOST_BYTES * self._scale**2),
            formula.flops / (_DTYPES[formula.dtype][1] * self._scale**3),
        )

    def _size(self, most: float = _LONGEST, least: float = 1) -> int:
        size = max(1, int(math.exp(self._random.uniform(math.log(least), math.log(most + 1)))))
        return size if size < self._multiple else size - size % self._multiple

    def _near(self, count: int) -> list[int]:
        """Sizes within a factor of a few of each other, which separate draws would seldom be."""
        side = self._size(2 * FULL_SIDE * self._scale, least=max(1, _SHORT // 4 * self._scale))
        return [self._size(2 * side, side / 2) for _ in range(count)]

    def _sides_in_a_stack(self) -> list[int]:
        most = self._random.choice((_SHORT // 4, _SHORT, FULL_SIDE // 4))
        return [self._size(most) for _ in range(3)]

    def _matrices(self) -> list[Shape]:
        m, n, k = (self._size() for _ in range(3))
        return [(m, k), (k, n)]

    def _squarish(self) -> list[Shape]:
        m, n, k = self._near(3)
        return [(m, k), (k, n)]

    def _with_vector(self) -> list[Shape]:
        other, k = self._size(), self._size()
        forms: list[list[Shape]] = [[(other, k), (k,)], [(k,), (k, other)], [(k,), (k,)]]
        return self._random.choices(forms, (5, 5, 1))[0]

    def _stacks(self) -> list[Shape]:
        count, (m, n, k) = self._size(), self._sides_in_a_stack()
        return [(count, m, k), (count, k, n)]

    def _broadcast(self) -> list[Shape]:
        count, other, (m, n, k) = self._size(), self._size(_SHORT), self._sides_in_a_stack()
        forms: list[list[Shape]] = [
            [(count, m, k), (k, n)],
            [(m, k), (count, k, n)],
            [(count, m, k), (k,)],
            [(k,), (count, k, n)],
            [(count, 1, m, k), (other, k, n)],
            [(other, count, m, k), (other, 1, k, n)],
        ]
        return self._random.choice(forms)

    def _alone(self) -> list[Shape]:
        shapes = [
            (self._size(), self._size()),
            tuple(self._near(2)),
            (self._size(), *self._sides_in_a_stack()[:2]),
        ]
        return self._random.choices(shapes, (2, 2, 1))

    def _with_itself(self, shape: Shape, dtype: str) -> str:
        conjugated = dtype_named(dtype).kind == "c" and self._random.random() < 0.7
        transposed = "a" + ".conj()" * conjugated + (".T" if len(shape) == 2 else ".mT")
        return self._random.choice((f"a @ {transposed}", f"{transposed} @ a"))

    def _layout(self, shape: Shape) -> Layout:
        def seldom(chance: float, values: tuple[int, ...], otherwise: int) -> int:
            return self._random.choice(values) if self._random.random() < chance else otherwise

        inners = (-2, -2, -2, 0) if len(shape) > 2 else (-2,)
        return Layout(
            shape,
            inner=seldom(0.35 * (len(shape) > 1), inners, -1),
            step=seldom(0.1, (2, 2, 3, -1), 1),
            padding=seldom(0.12 * (len(shape) > 1), (1, 3, 8, 64), 0),
            offset=seldom(0.1, (1, 2, 3, 4), 0),
        )
