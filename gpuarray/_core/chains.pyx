"""The chains of steps seen so far, and which of them repay a kernel of their own."""

import sys

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize

from gpuarray._core.pending cimport KINDS, STEP, Node
from gpuarray._runtime.context cimport Queue

from gpuarray._core.composing import Link, Source, compose, is_remembered, remember
from gpuarray._runtime.tables import drop_oldest

MOST_CHAINS = 4096

cdef int HOT_SIGHTINGS = 8
cdef double HOT_SECONDS = 200e-6  # lost by running it step by step: a loop that is likely to go on
cdef double LAUNCH_SECONDS = 4e-6
cdef double BYTES_A_SECOND = 3e12
cdef size_t HUGE_BYTES = 16 << 20  # of temporaries

cdef dict chains = {}
cdef set met_formulas = set()
cdef bint insisting = False


def insist(bint always):
    """Count every chain as hot, or stop. Returns the setting that held until now."""
    global insisting
    former, insisting = insisting, always
    return former


def forget_chains():
    chains.clear()
    met_formulas.clear()


@cython.final
cdef class Chain:
    """Steps and their wiring, without shapes or values. One that `is_consumed` feeds a kernel of
    another family, which spares its result too.
    """

    cdef Formula formula(self):
        if self.composed is None:
            expression, saves = compose(self.links)
            self.composed = Formula(expression, self.links[-1].output, saves)
        return self.composed

    cdef expression(self):
        """With the cast to the result's type, which a map makes as it stores."""
        if self.cast_expression is None:
            expression, dtype = self.formula().expression, self.links[-1].output
            self.cast_expression = (
                expression if expression.result == dtype else expression.then("cast", dtype)
            )
        return self.cast_expression

    cdef bint is_hot(self, Walk walk) except -1:
        """Count one more use, and say whether to fuse it."""
        cdef Queue queue = (<Node>walk.steps[0]).queue
        if self.is_worth_compiling or insisting or queue.recorder is not None:
            return True
        if not queue.context.backend.compiles:
            return True
        cdef int spared = len(walk.steps) - 1 + self.is_consumed, i
        cdef double temporaries = 0
        for i in range(spared):
            temporaries += (<Node>walk.steps[i]).nbytes()
        self.sightings += 1
        self.forgone += spared * LAUNCH_SECONDS + 2 * temporaries / BYTES_A_SECOND
        if self.sightings == 1 and is_remembered(self.links, self.is_consumed):
            self.is_worth_compiling = True
        elif (
            count_strangers(walk) + self.is_consumed > 1
            or temporaries >= HUGE_BYTES
            or self.sightings >= HOT_SIGHTINGS
            or self.forgone >= HOT_SECONDS
        ):
            self.is_worth_compiling = True
            remember(self.links, self.is_consumed)
        return self.is_worth_compiling


cdef int count_strangers(Walk walk) except -1:
    """The steps whose own kernels would have to be compiled, which fusing spares.

    Each counts only the first time, or common steps might never get the kernels that cold chains
    share.
    """
    cdef Node node
    cdef int count = 0
    for node in walk.steps:
        if not node.formula.kernels and node.formula not in met_formulas:
            met_formulas.add(node.formula)
            count += 1
    return count


cdef Chain chain_of(Walk walk, bint is_consumed):
    walk.wiring.push_back((<Node>walk.steps[0]).queue.context.number * 2 + is_consumed)
    key = PyBytes_FromStringAndSize(<char*>walk.wiring.data(), walk.wiring.size() * sizeof(int))
    walk.wiring.pop_back()
    cdef Chain chain = <Chain>chains.get(key)
    if chain is None:
        chain = Chain()
        chain.links, chain.is_consumed = links_of(walk), is_consumed
        chains[key] = chain
        drop_oldest(chains, MOST_CHAINS)
    return chain


cdef tuple links_of(Walk walk):
    cdef Node node
    cdef int position = 0, code
    links = []
    for node in walk.steps:
        sources, is_saved = [], walk.wiring[position] % 2 == 1
        for _ in node.arguments:
            position += 1
            code = walk.wiring[position]
            sources.append(Source(code % KINDS == STEP, code // KINDS))
        position += 1
        links.append(Link(node.formula.expression, node.type.dtype, tuple(sources), is_saved))
    return tuple(links)


cdef int report(Walk walk, str verb, str ending) except -1:
    """The line of GPUARRAY_TRACE."""
    names = ", ".join([(<Node>node).name for node in walk.steps])
    sys.stderr.write(f"gpuarray: {verb} {names} on {(<Node>walk.steps[-1]).describe()}{ending}\n")
    return 0
