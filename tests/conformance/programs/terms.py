"""Random expressions.

Each is computed by NumPy as it is written, so that only those are written whose value is the same
on every device: no sum that rounds, no cast out of range, no division by a zero of doubtful sign.
"""

import functools
from typing import NamedTuple

import numpy as np

NUMBERS = ["2", "3", "1", "-1", "0.5", "0.1", "-1.5", "0.0"]
TYPED_NUMBERS = ["np.float32(0.3)", "np.int64(2)", "np.float64(1.5)", "True", "2j"]


class Term(NamedTuple):
    text: str
    value: np.ndarray

    @property
    def kind(self):
        return self.value.dtype.kind


class UnsuitableError(Exception):
    """What was drawn has no single right answer."""


def require(condition):
    if not condition:
        raise UnsuitableError


@functools.cache
def function_of(form, count):
    names = "xyz"[:count]
    return eval(f"lambda {', '.join(names)}: {form.format(*names)}", {"xp": np, "np": np})


def broadcasts(shape, target):
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(size in (1, wanted) for size, wanted in pairs)


def sums_exactly(*factors):
    """Whether sums of the factors' products are exact, in any order and in any of their types."""
    bound, scale = max(np.size(factor) for factor in factors), 1
    for factor in map(np.asarray, factors):
        if factor.dtype.kind in "fc":
            quarters = factor * 4
            if factor.dtype == np.float16 or not (quarters == quarters.round()).all():
                return False
            scale *= 4
        bound *= max(float(abs(factor.astype(complex)).max(initial=0)), 1)
    return scale == 1 or bound * scale < 2**23


class Terms:
    """`names` is the running program's namespace, and `arrays` lists the arrays in it."""

    def __init__(self, random, vocabulary, names):
        self.random, self.vocabulary, self.names, self.arrays = random, vocabulary, names, []
        self.repeated = False  # inside a loop, where only the first turn's values are seen here
        self.rounds_as_numpy = True
        self.forms = vocabulary.some_of(vocabulary.terms, random, always=["arithmetic"])

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, choices):
        require(choices)
        return self.random.choice(choices)

    def apply(self, form, *terms):
        """`form` has {} for each of the terms."""
        value = function_of(form, len(terms))(*[term.value for term in terms])
        require(not terms or hasattr(value, "dtype"))  # 2j + np.float64(1) is Python's own
        return Term(form.format(*[term.text for term in terms]), value)

    def named(self, name):
        return Term(name, self.names[name])

    def array(self, wanted=lambda value: True):
        """The newest are the likeliest, because they may still be pending."""
        names = [name for name in self.arrays if wanted(self.names[name])]
        return self.named(self.pick(names + names[-2:] * 2))

    def stretch(self, size, length):
        """A slice that takes `length` of `size` elements."""
        require(0 < length <= size)
        step = self.pick([1, 1, 1, -1, 2, -2] if 2 * length - 1 <= size else [1, 1, 1, -1])
        reach = (length - 1) * abs(step) + 1
        first = self.pick([0, size - reach, self.random.randint(0, size - reach)])
        if step > 0:
            return f"{first or ''}:{first + reach - size or ''}" + ":2" * (step == 2)
        return f"{first + reach - 1}:{first - 1 if first else ''}:{step}"

    def part(self, term, shape):
        """A view that broadcasts to `shape`."""
        if term.value.ndim > 1 and self.chance(0.25):
            term = self.apply("{}.T", term)
        sizes, wanted, index = list(term.value.shape), list(shape), []
        while sizes:
            size = sizes.pop()
            if wanted and self.vocabulary.broadcasting and self.chance(0.1):
                index.append("None")
                wanted.pop()
            if wanted:
                length = wanted.pop()
                index.append(self.stretch(size, length if length <= size else 1))
            else:
                index.append(str(self.random.randrange(size)))
        whole = set(index) <= {":"}
        return term if whole else self.apply(f"{{}}[{', '.join(reversed(index))}]", term)

    def any_part(self, term):
        sizes = [self.pick([n, n, n - 1, n - 2, n // 2]) or 1 for n in term.value.shape]
        require(sizes)
        index = [self.stretch(*pair) for pair in zip(term.value.shape, sizes, strict=True)]
        if len(index) > 1 and self.chance(0.2):
            index[self.random.randrange(len(index))] = self.pick(["0", "-1"])
        return self.apply(f"{{}}[{', '.join(index)}]", term)

    def operand(self, shape):
        whole = any(broadcasts(self.names[name].shape, shape) for name in self.arrays)
        if whole and self.chance(0.75):
            return self.array(lambda value: broadcasts(value.shape, shape))
        return self.part(self.array(), shape)

    def number(self):
        typed = len(self.vocabulary.dtypes) > 1 and self.chance(0.1)
        return self.apply(self.pick(TYPED_NUMBERS if typed else NUMBERS))

    def term(self, shape, depth):
        """An expression that broadcasts to `shape`, and is never a Python number."""
        for _ in range(4 if depth > 0 else 0):
            try:
                return getattr(self, self.pick(self.forms))(shape, depth - 1)
            except (UnsuitableError, TypeError, ValueError, OverflowError):
                pass
        return self.operand(shape)

    def other(self, shape, depth):
        return self.number() if self.chance(0.3) else self.term(shape, depth - self.pick([0, 1, 2]))

    def real(self, shape, depth):
        term = self.term(shape, depth)
        return self.apply("{}.real", term) if term.kind == "c" else term

    def check_operator(self, operator, left, right):
        """Complex products may be contracted into multiply-adds, by NumPy too."""
        if operator == "*" and np.result_type(left, right).kind == "c":
            require(not self.repeated and sums_exactly(left, right))

    def check_cast(self, value, dtype):
        value, dtype = np.asarray(value), np.dtype(dtype)
        require(value.dtype.kind != "c" or dtype.kind in "cb")
        if dtype.kind in "iu" and (self.repeated or value.dtype.kind == "f"):
            require(not self.repeated)
            require(((value >= (0 if dtype.kind == "u" else -127)) & (value <= 127)).all())

    # The forms of a term

    def arithmetic(self, shape, depth):
        operator = self.pick(self.vocabulary.operators)
        pair = [self.term(shape, depth), self.other(shape, depth)]
        if self.vocabulary.broadcasting:
            self.random.shuffle(pair)
        self.check_operator(operator, pair[0].value, pair[1].value)
        return self.apply(f"({{}} {operator} {{}})", *pair)

    def quotient(self, shape, depth):
        top, bottom = self.real(shape, depth), self.real(shape, depth - 1)
        return self.apply("({} / (abs({}) + 0.5))", top, bottom)

    def unary(self, shape, depth):
        forms = ["(-{})", "abs({})", "xp.sqrt(abs({}))", "({} ** 2)", "xp.floor({})"]
        term = self.real(shape, depth)
        return self.apply("(~{})" if term.kind == "b" else self.pick(forms), term)

    def transcendental(self, shape, depth):
        term = self.real(shape, depth)
        require(self.vocabulary.inexact and term.kind == "f")
        self.rounds_as_numpy = False
        return self.apply(self.pick(["xp.exp(-abs({}))", "xp.tanh({})"]), term)

    def extreme(self, shape, depth):
        form = self.pick(["xp.maximum({}, {})", "xp.minimum({}, {})"])
        return self.apply(form, self.real(shape, depth), self.real(shape, depth - 1))

    def mask(self, shape, depth):
        left = self.real(shape, depth)
        right = self.real(shape, 0) if self.chance(0.5) else self.apply(self.pick(["0", "1.5"]))
        mask = self.apply(f"({{}} {self.pick(['>', '<=', '!='])} {{}})", left, right)
        if depth > 0 and self.chance(0.2):
            return self.apply(self.pick(["({} & {})", "({} | ~{})"]), mask, self.mask(shape, 0))
        return mask

    def where(self, shape, depth):
        choices = self.term(shape, depth), self.other(shape, depth)
        # This refuses a number that the type cannot hold, which `where` wrapped before NumPy 2.5.
        self.apply("{} + {}", *choices)
        return self.apply("xp.where({}, {}, {})", self.mask(shape, depth - 1), *choices)

    def cast(self, shape, depth):
        term, dtype = self.term(shape, depth), self.pick(self.vocabulary.dtypes)
        self.check_cast(term.value, dtype)
        return self.apply(f"{{}}.astype('{dtype}')", term)

    def conjugate(self, shape, depth):
        term = self.term(shape, depth)
        require(term.kind == "c")
        return self.apply(self.pick(["{}.conj()", "{}.conj()", "{}.imag"]), term)

    def roll(self, shape, depth):
        term = self.term(shape, depth)
        require(term.value.ndim)
        shift, axis = self.pick([1, -1, 2, -3, 0, 101]), self.random.randrange(term.value.ndim)
        return self.apply(f"xp.roll({{}}, {shift}, {axis})", term)

    def twice(self, shape, depth):
        """A value that has no name but is used twice."""
        form = self.pick(["(lambda t: t * t + t)({})", "(lambda t: (t + 1) * (t + 2))({})"])
        return self.apply(form, self.real(shape, depth))

    def viewed(self, shape, depth):
        return self.part(self.term(self.array().value.shape, depth), shape)

    def many_axes(self, shape, depth):
        """More than can be deferred."""
        pair = self.operand(shape), self.term(shape, depth)
        return self.apply("(xp.array({}, ndmin=7) + {})" + f"[{'0, ' * (7 - len(shape))}]", *pair)

    def copied(self, shape, depth):
        return self.apply(self.pick(["{}.copy()", "{}.copy('F')"]), self.term(shape, depth))

    def reduction(self, shape, depth):
        require(not self.repeated)
        term = self.term(self.array().value.shape, depth + 1)
        method = self.pick(self.vocabulary.reductions)
        rank = term.value.ndim
        axis = self.pick([None, *range(rank), *[(0, -1)] * (rank > 1 and method != "argmax")])
        require(rank and self.rounds_as_numpy)
        require(sums_exactly(term.value) if "sum" in method else term.kind != "c")
        if method in ("max", "min") and term.kind == "f":  # either zero may win
            require(not (np.signbit(term.value) & (term.value == 0)).any())
        keep = ", keepdims=True" * (method != "cumsum" and self.chance(0.4))
        return self.fitted(self.apply(f"{{}}.{method}({axis}{keep})", term), shape)

    def product(self, shape, depth):
        require(not self.repeated)
        left = self.term(self.array(lambda value: value.ndim).value.shape, depth)
        require(left.value.ndim)
        if left.value.ndim == 2 and self.chance(0.4):
            forms = ["(lambda t: t @ t.conj().T)({})", "(lambda t: t.conj().T @ t)({})"]
            form, factors = self.pick([*forms, "(lambda t: t @ t.T)({})"]), [left]
        else:
            inner = left.value.shape[-1]
            form, factors = "({} @ {})", [left, self.term((inner, inner), depth)]
        require(self.rounds_as_numpy and sums_exactly(left.value, factors[-1].value))
        return self.fitted(self.apply(form, *factors), shape)

    def fitted(self, term, shape):
        return term if broadcasts(term.value.shape, shape) else self.part(term, shape)
