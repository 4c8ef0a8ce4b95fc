"""Random statements, and programs of them."""

from random import Random
from typing import NamedTuple

import numpy as np

from .terms import Terms, UnsuitableError, require, sums_exactly
from .world import World

TERMS = """arithmetic arithmetic quotient unary transcendental extreme mask where cast conjugate
    roll twice viewed copied reduction product many_axes""".split()  # noqa: SIM905
STATEMENTS = """define define redefine view drop look assign assign in_place in_place into masked
    scatter reshape_in_place loop chain gram refuse export outside lend evaluate wait stream thread
    together unfused starve positions pick_by_index""".split()  # noqa: SIM905
DTYPES = ["float32"] * 4 + ["float64", "float16", "complex64", "int32", "int64", "uint8", "bool"]


class Vocabulary(NamedTuple):
    """What programs are made of. A narrow one needs few kernels."""

    sizes: tuple = (3, 4, 5, 6, 8)
    ranks: tuple = (1, 2, 2, 2, 3)
    dtypes: tuple = tuple(DTYPES)
    terms: tuple = tuple(TERMS)
    statements: tuple = tuple(STATEMENTS)
    operators: tuple = ("+", "+", "-", "*", "*")
    reductions: tuple = ("sum", "sum", "sum", "max", "min", "argmax", "any", "cumsum")
    broadcasting: bool = True
    inexact: bool = True
    length: int = 10

    def without(self, *kinds):
        return self._replace(statements=tuple(k for k in self.statements if k not in kinds))

    @staticmethod
    def some_of(choices, random, always):
        """Each program leaves much out, so that what remains meets more often."""
        return [*always, *[choice for choice in choices if random.random() < 0.5]]


class Program(NamedTuple):
    lines: list
    rounds_as_numpy: bool = True


def write_program(seed, vocabulary):
    with World(np) as world, np.errstate(all="ignore"):
        return Writer(Random(seed), vocabulary, world).write()


class Writer(Terms):
    def __init__(self, random, vocabulary, world):
        super().__init__(random, vocabulary, world.names)
        self.world, self.lines, self.outsiders, self.count = world, [], [], 0
        self.kinds = vocabulary.some_of(vocabulary.statements, random, always=["define", "define"])
        self.shape = (self.pick(vocabulary.sizes),) * self.pick(vocabulary.ranks)
        self.dtypes = random.choices(vocabulary.dtypes, k=2)

    def write(self):
        for _ in range(self.pick([1, 2, 3])):
            self.add(f"{self.new_name()} = {self.data()}")
        for _ in range(self.vocabulary.length):
            line = self.statement(self.kinds)
            if line and not self.add(line):
                break
        self.random.shuffle(self.arrays)
        return Program([*self.lines, f"see({', '.join(self.arrays)})"], self.rounds_as_numpy)

    def add(self, line):
        """False if NumPy refused the line, perhaps halfway."""
        try:
            self.world.run(line)
        except (TypeError, ValueError, OverflowError, AttributeError):
            accepted = False
        else:
            accepted = True
            self.lines.append(line)
        self.arrays = [name for name in self.names if name[0] == "a" and name[1:].isdigit()]
        return accepted

    def statement(self, kinds):
        for _ in range(4):
            try:
                return getattr(self, self.pick(kinds))()
            except (UnsuitableError, TypeError, ValueError, OverflowError):
                pass
        return None

    def simple_statement(self, kinds=("define", "redefine", "assign", "in_place", "into", "look")):
        line = self.statement([kind for kind in kinds if kind in self.vocabulary.statements])
        require(line)
        return line

    def new_name(self, letter="a"):
        self.count += 1
        return f"{letter}{self.count}"

    def data(self):
        shape = self.shape
        if self.arrays and self.vocabulary.broadcasting and self.chance(0.3):
            shape = self.pick([shape[1:], (*shape[1:], 1), (shape[0] + 2,) * len(shape)])
        order = ", 'F'" * (len(shape) > 1 and self.chance(0.2))
        return f"data({self.count}, {shape}, '{self.pick(self.dtypes)}'{order})"

    def depth(self):
        return self.pick([1, 1, 2, 2, 3])

    def expression(self):
        return self.term(self.array().value.shape, self.depth())

    def writable(self):
        return self.array(lambda value: isinstance(value, np.ndarray) and value.flags.writeable)

    def target(self):
        whole = self.writable()
        return whole, self.any_part(whole) if self.chance(0.5) else whole

    def source(self, whole, target, depth):
        """Something to write into `target`, often made from the array that it is part of."""
        shape = target.value.shape
        if self.chance(0.6):
            return self.other(shape, depth)
        own = target if self.chance(0.4) else self.part(whole, shape)
        if self.chance(0.25):
            return own
        return self.apply("({} + {})", own, self.other(shape, depth - 1))

    def check_copy(self, source, target):
        """NumPy overlooks an overlap of two vectors whose steps differ."""
        self.check_cast(source, target.dtype)
        if target.ndim == 1 and np.may_share_memory(source, target):
            require(source.strides == target.strides or source.strides == (-target.strides[0],))

    # The kinds of statement

    def define(self):
        return f"{self.new_name()} = {self.expression().text}"

    def redefine(self):
        old = self.array()
        new = self.apply("({} + {})", old, self.term(old.value.shape, self.depth() - 1))
        return f"{old.text} = {new.text}"

    def view(self):
        term = self.array()
        require(term.value.ndim)
        if self.vocabulary.broadcasting and self.chance(0.5):
            forms = ["{}.T", "{}[...]", "{}[None]", "{}.real", "{}", "xp.broadcast_to({}, SHAPE)"]
            term = self.apply(self.pick(forms).replace("SHAPE", str(self.shape)), term)
        else:
            term = self.any_part(term)
        return f"{self.new_name()} = {term.text}"

    def drop(self):
        require(len(self.arrays) > 1)
        return f"del {self.pick(self.arrays)}"

    def look(self):
        return f"see({(self.array() if self.chance(0.6) else self.expression()).text})"

    def assign(self):
        whole, target = self.target()
        source = self.source(whole, target, self.depth() - 1)
        self.check_copy(source.value, target.value)
        return f"{target.text}{'[...]' * (target is whole)} = {source.text}"

    def in_place(self):
        whole, target = self.target() if self.chance(0.8) else [self.array()] * 2
        require(not isinstance(target.value, np.ndarray) or target.value.flags.writeable)
        source = self.source(whole, target, self.depth() - 1)
        operator = self.pick(self.vocabulary.operators)
        self.check_operator(operator, target.value, source.value)
        self.check_result(f"{{}} {operator} {{}}", target, target, source)
        return f"{target.text} {operator}= {source.text}"

    def check_result(self, form, target, *terms):
        result = self.apply(form, *terms).value
        require(np.can_cast(result.dtype, target.value.dtype, "same_kind"))

    def into(self):
        whole, target = self.target()
        shape = target.value.shape
        pair = self.term(shape, self.depth() - 1), self.source(whole, target, 1)
        self.check_result("{} + {}", target, *pair)
        masked = "mask" in self.vocabulary.terms and self.chance(0.3)
        where = f", where={self.mask(shape, 0).text}" if masked else ""
        return f"xp.add({pair[0].text}, {pair[1].text}, out={target.text}{where})"

    def masked(self):
        _, target = self.target()
        mask, source = self.mask(target.value.shape, 1), self.other(target.value.shape, 1)
        require(mask.value.shape == target.value.shape != ())
        self.check_copy(source.value, target.value)
        if np.ndim(source.value) == 0:
            return f"{target.text}[{mask.text}] = {source.text}"
        require(np.can_cast(source.value.dtype, target.value.dtype, "same_kind"))
        return f"xp.copyto({target.text}, {source.text}, where={mask.text})"

    def scatter(self):
        """Writes that no map kernel makes."""
        target = self.writable()
        require(target.value.ndim and len(target.value) > 1 and target.kind != "b")
        forms = ["{}[[1, 0]] = 3", "xp.add.at({}, [0, 1, 0], 1)", "{0}[[0, 1]] = {0}[[1, 0]] + 1"]
        return self.pick([*forms, "{}.fill(2)"]).format(target.text)

    def positions(self):
        """Integers whose range is noted, or a mask. Later statements may make a note untrue."""
        vector, size = self.part(self.array(), self.shape[:1]), self.shape[0]
        require(vector.value.ndim == 1 and vector.kind != "c" and self.rounds_as_numpy)
        forms = [
            f"xp.arange({size})",
            f"xp.arange({size - 1}, -1, -1)",
            "{}.argsort(kind='stable')",
        ]
        forms += [f"xp.arange({size}).searchsorted({{}})", "xp.flatnonzero({0} == {0})"]
        term = self.apply(self.pick([*forms, "({} > 0)"]), vector)
        require(term.value.size)
        return f"{self.new_name()} = {term.text}"

    def pick_by_index(self):
        index = self.array(lambda value: value.dtype.kind in "ib" and value.ndim == 1)
        index = self.any_part(index) if self.chance(0.3) else index
        a, i = self.array(lambda value: value.ndim), index.text
        require(self.rounds_as_numpy)
        try:
            picked = a.value[index.value]
        except IndexError:
            return f"with refused(IndexError): {a.text}[{i}]"
        forms = [f"see({a.text}[{i}])"] + [f"{self.new_name()} = {a.text}[{i}]"] * bool(picked.size)
        if (
            a.value.flags.writeable
            and a.kind != "b"
            and not np.may_share_memory(a.value, index.value)
        ):
            forms += [f"{a.text}[{i}] = data({self.count}, {picked.shape}, '{a.value.dtype}')"] * 2
        if index.kind == "i" and index.value.min() >= 0:
            forms.append(f"see(xp.bincount({i}, minlength=4))")
        line = self.pick(forms)
        return self.pick([line, f"for _ in range(3): {line}"])  # notes come from repeated use

    def reshape_in_place(self):
        """On a new array, whose layout is certain, but after it has been read."""
        first, second, term = self.new_name(), self.new_name(), self.array()
        require(term.value.ndim > 1 and term.kind != "b")
        made = self.pick(["{}.copy()", "{}.copy() + 1"]).format(term.text)
        shape = self.pick([(-1,), term.value.shape[::-1], (1, *term.value.shape)])
        read = f"{second} = {first} + {self.operand(term.value.shape).text}"
        return f"{first} = {made}; {read}; {first}.shape = {shape}"

    def loop(self):
        self.repeated = True
        try:
            kinds = ("redefine", "assign", "in_place")
            body = [self.simple_statement(kinds) for _ in range(self.pick([1, 2]))]
        finally:
            self.repeated = False
        return f"for _ in range({self.pick([2, 3, 5])}): {'; '.join(body)}"

    def chain(self):
        """Longer than any one kernel may be."""
        term = self.array(lambda value: value.dtype.kind == "f")
        name, other = term.text, self.operand(term.value.shape).text
        step = self.pick([f"{name} * 0.5 + {other}", f"{name} + i", f"{other} + {name} + {name}"])
        return f"for i in range({self.pick([3, 6, 12, 40])}): {name} = {step}"

    def gram(self):
        """A conjugate that may be out of date by the time of its product."""
        term = self.array(lambda value: value.ndim == 2 and value.flags.writeable)
        require(term.kind in "fc" and self.rounds_as_numpy)
        require(sums_exactly(term.value + 1, term.value))
        a, other, result = term.text, self.new_name(), self.new_name()
        change = self.pick([f"{a}[0] += 1", f"{a} += 1", f"{other}[0] += 1", "pass"])
        return f"{other} = xp.conjugate({a}); {change}; {result} = {a} @ {other}.T"

    def refuse(self):
        term = self.expression()
        require(term.value.ndim and term.value.shape[-1] > 1)
        misfit = f"xp.zeros({term.value.shape[-1] + 1}, 'float32')"
        return f"with refused(ValueError): {term.text} + {misfit}"

    def export(self):
        array, name = self.writable().text, self.new_name("o")
        self.outsiders.append(name)
        return f"{name} = Outsider({array}, '{self.pick(['dlpack', 'interface'])}')"

    def lend(self):
        protocol, name = self.pick(["dlpack", "interface"]), self.new_name("o")
        self.outsiders.append(name)
        made = f"{name} = Outsider({self.data()}, '{protocol}')"
        return f"{made}; {self.new_name()} = {name}.lend()"

    def outside(self):
        if not self.outsiders:
            return self.export()
        return self.pick(["{}.change()", "{}.change()", "see({}.read())"]).format(
            self.pick(self.outsiders)
        )

    def evaluate(self):
        return f"evaluate({', '.join({self.array().text: 0 for _ in range(2)})})"

    def starve(self):
        arrays = self.random.sample(self.arrays, len(self.arrays))
        return f"starve({self.pick([0, 0, 512, 1024])}, {', '.join(arrays)})"

    def wait(self):
        return self.pick(["synchronize()", "record_event()"])

    def stream(self):
        return f"with stream({self.pick([0, 1])}): {self.simple_statement()}"

    def unfused(self):
        return f"with unfused(): {self.simple_statement()}"

    def thread(self):
        return f"in_thread({self.pick([0, 1])}, {self.simple_statement()!r})"

    def together(self):
        """Two threads at once, which only read what they share."""
        return f"together({', '.join(repr(self.expression().text) for _ in range(2))})"
