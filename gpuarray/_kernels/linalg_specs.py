"""Kernels that factor matrices, or help a library to."""

from enum import IntEnum, IntFlag
from typing import Literal, NamedTuple, TypeAlias

from gpuarray._kernels.recipe import Recipe
from gpuarray._runtime.dtypes import DType

Routine: TypeAlias = Literal["lu", "cholesky", "qr", "eigh", "svd", "eig"]

PAIR_TILE = 32  # the side of the tiles that are taken together with their mirror images
TALL_LANES = 16  # threads along a row of a tall matrix

_BUILDS_ON: dict[Routine, str] = {
    "lu": "panels",
    "cholesky": "panels",
    "qr": "reflectors",
    "eigh": "reflectors rotations",
    "svd": "reflectors rotations",
    "eig": "reflectors balance schur",
}


class Outcome(IntEnum):
    """Of a whole stack: the worst of its matrices'."""

    DONE = 0
    FAILED = 1  # singular, not positive definite, or not converging
    NOT_FINITE = 2


class MatrixSpec(NamedTuple):
    """A routine on each m by n matrix of a stack. A team is part of a warp, or a whole block.

    Words: addresses of an int32 Outcome, which starts as DONE, and of the scratch; the number of
    matrices, m, n and k; the threads of a team, its bytes of shared memory, how many of those are
    notes, its values of scratch, and the most right-hand sides that it takes; then four stacks,
    each an address and three strides. A stack that is not wanted has address 0.

    lu        a, b or else the identity, and the solution, of k columns. If k is 0: a, nothing,
              and the determinant, or its sign followed by the logarithm of its magnitude.
    cholesky  a, of which the lower triangle is read, and the lower factor
    qr        a, Q of k columns, R of max(k, min(m, n)) rows, and tau. If tau is wanted, R has
              all m rows, with the reflectors below its diagonal.
    eigh      a, of which the lower triangle is read, the eigenvalues and the eigenvectors
    svd       a with m >= n, the singular values, U of k columns, and Vh
    eig       a, the complex eigenvalues and the complex eigenvectors
    """

    routine: Routine
    value: DType
    whole_block: bool
    resident: bool  # the matrices are worked on in shared memory, and not in the scratch
    shared_bytes: int
    panel: int  # the columns that lu and cholesky bring into shared memory, if not resident

    def recipe(self) -> Recipe:
        return Recipe(f"matrix_values matrix_teams {_BUILDS_ON[self.routine]} {self.routine}")


class PermutationSpec(NamedTuple):
    """Put the ones of each P in a stack of zeros that lies by columns, from LAPACK's pivots.

    Words: addresses of the int32 pivots and of the stack; the number of matrices, and their side.
    """

    value: DType

    def recipe(self) -> Recipe:
        return Recipe("permutation")


class Flaw(IntFlag):
    """What keeps a square matrix from being triangular or positive definite."""

    ABOVE = 1  # an entry above the diagonal is not 0
    BELOW = 2
    ZERO_ON_DIAGONAL = 4
    NOT_DEFINITE = 8  # it is not Hermitian, or a principal minor of side 1 or 2 is not positive
    NOT_FINITE = 16


class FlawsSpec(NamedTuple):
    """Find the Flaws of each square matrix.

    Words: the stack's address and three strides; the number of matrices and their side; the
    address of an int32 for each, which starts as 0.
    """

    value: DType
    tile: int = PAIR_TILE

    def recipe(self) -> Recipe:
        return Recipe("matrix_values tile_pairs flaws")


class OneTriangleSpec(NamedTuple):
    """Clear one triangle of each square matrix in place, so that only the upper one's values stay.

    Words: those of FlawsSpec but the last; then whether the values move to the lower triangle.
    """

    value: DType
    tile: int = PAIR_TILE

    def recipe(self) -> Recipe:
        return Recipe("matrix_values tile_pairs one_triangle")


class Progress(IntEnum):
    """What dividing a tall matrix by the factor of its Gram matrix will leave."""

    ORTHONORMAL = 0
    NEARER = 1
    HOPELESS = 2


class GramFactorSpec(NamedTuple):
    """The upper Cholesky factor F of X^H X, for a tall X of up to TALL_LANES * `chunks` columns.

    One block does it. Unless X is nearly orthogonal, the diagonal is first raised a little, so that
    the factor exists. Otherwise, if asked, F's rows get the signs that Householder's method gives.
    The divisor is a square of the widest side: F's rows over their diagonal entries, with zeros
    on and below the diagonal. A further row has the inverses of those entries, and a second
    square is room to work in.

    Words: addresses of the contiguous Gram matrix, the divisor and an int32 Progress; X's columns;
    whether this is the first pass; whether to give signs; the address and two strides of X, and
    then of R. R becomes F R, or in the first pass F.
    """

    value: DType
    chunks: int
    lanes: int = TALL_LANES

    def recipe(self) -> Recipe:
        return Recipe("matrix_values tall_matrix gram_factor")


class DivideRowsSpec(NamedTuple):
    """Y = X F^-1 by substitution, with GramFactorSpec's divisor. Y may be X.

    Words: the divisor's address; the rows and columns; the address and two strides of X, then of Y.
    """

    value: DType
    chunks: int
    rows: int  # of a thread
    lanes: int = TALL_LANES

    def recipe(self) -> Recipe:
        return Recipe("matrix_values tall_matrix divide_rows")
