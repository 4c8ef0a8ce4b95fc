"""numpy.linalg's interface: types, shapes, options and errors."""

import inspect
import warnings

import numpy as np
import pytest

import gpuarray as ga

from . import factored
from .compare import assert_equal, check_error
from .factored import TYPES, awkward, definite, normal, with_values

pytestmark = pytest.mark.composed


def agree(expression, **arrays):
    """To rounding, with NumPy's types and shapes. `la` is linalg. The operands are left alone."""
    uploaded = {name: ga.array(array) for name, array in arrays.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        expected = eval(expression, {"la": np.linalg, "np": np, **arrays})
    actual = eval(expression, {"la": ga.linalg, "np": np, **uploaded})
    if isinstance(expected, tuple):
        assert getattr(actual, "_fields", None) == getattr(expected, "_fields", None)
    else:
        actual, expected = [actual], [expected]
    for found, wanted in zip(actual, expected, strict=True):
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
        error = 200 * np.finfo(wanted.dtype).eps if wanted.dtype.kind in "fc" else 0
        size = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        np.testing.assert_allclose(found.get(), wanted, rtol=0, atol=error * size)
    for name, array in arrays.items():
        assert_equal(uploaded[name], array)


def test_names_and_parameters_are_numpys():
    assert ga.linalg.LinAlgError is np.linalg.LinAlgError
    assert set(ga.linalg.__all__) == set(np.linalg.__all__)
    for name in set(np.linalg.__all__) - {"LinAlgError"}:
        ours, theirs = (inspect.signature(getattr(la, name)) for la in (ga.linalg, np.linalg))
        describe = [
            [
                (p.kind is p.POSITIONAL_ONLY or p.name, p.kind, p.default)
                for p in s.parameters.values()
            ]
            for s in (ours, theirs)
        ]
        assert describe[0] == describe[1], name


SQUARE = [
    "la.inv(a)",
    "la.det(a)",
    "la.slogdet(a)",
    "la.solve(a, a[..., :2])",
    "la.cholesky(a)",
    "la.cholesky(a, upper=True)",
    "la.eigvalsh(a)",
    "la.eigvalsh(a, 'u')",
    "la.eigh(a).eigenvalues",
    "la.matrix_power(a, -3)",
    "la.svd(a, compute_uv=False, hermitian=True)",
    "la.pinv(a, hermitian=True)",
    "la.matrix_rank(a, hermitian=True)",
]
ANY_SHAPE = [
    "la.qr(a)",
    "la.qr(a, 'complete')",
    "la.qr(a, 'r')",
    "la.qr(a, 'raw')",
    "la.svdvals(a)",
    "la.svd(a).S",
    "la.pinv(a)",
    "la.matrix_norm(a, keepdims=True)",
]


@pytest.mark.parametrize("dtype", [*TYPES, "int16", "bool"])
def test_every_type(dtype):
    a = definite((2, 3, 4, 4), dtype if dtype in TYPES else "float64") + 3 * np.eye(4, dtype="f")
    a = np.eye(4, dtype=bool) if dtype == "bool" else a.astype(dtype)
    for expression in SQUARE + ANY_SHAPE:
        agree(expression, a=a)


@pytest.mark.parametrize(
    "view", ["a[0, 0]", "a.mT", "a[::-1, ::2, ::-1, ::-1]", "a[..., ::2, ::2]", "a.swapaxes(0, 1)"]
)
def test_every_layout(view):
    for expression in SQUARE + ANY_SHAPE:
        agree(f"(lambda a: {expression})({view})", a=definite((2, 3, 5, 5), "float64"))


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0), (2, 0, 3, 3)])
def test_empty_squares(shape):
    a = np.zeros(shape, "complex64")
    for expression in [*SQUARE[:-1], "la.eig(a)", "la.eigh(a)", "la.matrix_power(a, 0)"]:
        agree(expression, a=a)


@pytest.mark.parametrize("shape", [(5, 3), (3, 5), (2, 1, 4), (0, 3), (2, 3, 0), (0, 4, 2)])
def test_rectangles(shape):
    a = normal(shape, "complex128")
    for expression in ANY_SHAPE + ([] if a.size else ["la.svd(a)", "la.svd(a, False)"]):
        agree(expression, a=a)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n", [5, 132])
def test_decompositions(n, dtype):
    a = normal((n, n), dtype)
    factored.check_solve(a)
    factored.check_solve(a, a[:, :1])
    factored.check_det(a)
    factored.check_cholesky(definite((n, n), dtype))
    factored.check_cholesky(definite((n, n), dtype), upper=True)
    factored.check_eigh(a, "U")
    factored.check_svd(a)
    for part in (a[:, 1:], a[1:], normal((20 * n, 4), dtype)[: 20 * n if n > 5 else 9]):
        factored.check_qr(part)
        factored.check_svd(part)
    factored.check_qr(a[:, 2:], "complete")
    factored.check_svd(a[2:], full=True)
    factored.check_eig(a[:9, :9])


@pytest.mark.parametrize("dtype", TYPES)
def test_awkward_matrices(dtype):
    a = awkward(6, 6, dtype)
    factored.check_eigh(a)
    factored.check_svd(a)
    factored.check_eig(a, distinct=False)


def test_balancing_keeps_eigenvalues_accurate():
    a, grades = normal((6, 6)), 10.0 ** np.arange(0, 30, 5)
    found = ga.linalg.eigvals(a * grades / grades[:, None]).get()
    np.testing.assert_allclose(np.sort(found), np.sort(np.linalg.eigvals(a)), rtol=1e-12)
    jordan = 2 * np.eye(6) + np.eye(6, k=-1)
    assert_equal(ga.linalg.eigvals(jordan), np.full(6, 2, np.linalg.eigvals(jordan).dtype))


def test_the_hermitian_svd_has_unitary_factors():
    a = np.diag([1.0, -3, 0, 2])
    u, s, vh = (x.get() for x in ga.linalg.svd(a, hermitian=True))
    assert s.tolist() == [3, 2, 1, 0]
    np.testing.assert_array_equal(u * s @ vh, a)
    np.testing.assert_array_equal(vh @ vh.T, np.eye(4))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((4, 4), (4,)),
        ((4, 4, 4), (4,)),
        ((4, 4, 4), (4, 4)),
        ((4, 4), (2, 3, 4, 2)),
        ((3, 1, 4, 4), (5, 1, 2, 4, 2)),
        ((1, 4, 4), (4, 50)),
        ((4, 4), (4, 0)),
        ((4, 4), (0, 4, 1)),
        ((0, 0), (0,)),
    ],
)
def test_solve_broadcasts(a, b):
    matrices = definite(a, "float32") if a[-1] else np.zeros(a, "float32")
    agree("la.solve(a, b)", a=matrices.astype("float64"), b=normal(b, "complex64"))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(30, 4), (5, 4), (4, 4), (3, 6), (0, 2), (3, 0)])
def test_least_squares(shape, dtype):
    a = normal(shape, dtype)
    for sides in [(), (2,), (0,), (20,)]:
        agree("la.lstsq(a, b)", a=a, b=normal((shape[0], *sides), dtype, 1))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_decisions_of_rank(dtype):
    a, b = normal((40, 5), dtype), normal(40, dtype, 1)
    a[:, 4] = a[:, 1]
    for expression in ["la.lstsq(a, b)", "la.lstsq(a, b, 0.6)", "la.pinv(a)", "la.matrix_rank(a)"]:
        agree(expression, a=a, b=b)
    # An inverse is off by the condition number in epsilons, and `agree` allows 200.
    a = np.stack([with_values(6, 4, np.array([4, 1, 0.1, 0.03]), dtype)] * 2)
    for option in ["0.05", "[0.5, 0.01]", "rtol=t", "rtol=None"]:
        agree(f"la.pinv(a, {option})", a=a, t=np.array([0.5, 0.01]))
        agree(f"la.matrix_rank(a, {option})", a=a, t=np.array([0.5, 0.01]))
    assert [ga.linalg.matrix_rank(x) for x in ([0, 0], [0, 2], 3)] == [0, 1, 1]


MATRIX_ORDERS = [None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]


@pytest.mark.parametrize("order", MATRIX_ORDERS)
def test_matrix_norms_and_condition(order):
    p = repr(order).replace("inf", "np.inf")
    for a in (normal((3, 4, 5), "complex64"), np.arange(-128, -68, dtype="int8").reshape(3, 4, 5)):
        agree(f"la.norm(a[0], {p})", a=a)
        agree(f"la.norm(a, {p}, (2, 0), True)", a=a)
        agree(f"la.matrix_norm(a, ord={p})", a=a)
    a = definite((3, 3, 3), "float32")
    agree(f"la.cond(a[0], {p})", a=a)
    # Some releases of NumPy raise for these.
    a[1], a[2, 0, 0] = 0, np.nan
    expected = [np.linalg.cond(a[0], order), np.inf, np.nan]
    np.testing.assert_allclose(ga.linalg.cond(a, order).get(), expected, rtol=2e-5)


@pytest.mark.parametrize("order", ["None", "0", "1", "2", "3", "-1", "0.5", "np.inf", "-np.inf"])
def test_vector_norms(order):
    for dtype in ("complex64", "float64", "float16", "uint8"):
        a = (
            (abs(normal((3, 4, 5))) * 3).astype(dtype)
            if dtype != "complex64"
            else normal((3, 4, 5), dtype)
        )
        agree(f"la.norm(a[0, 0], {order})", a=a)
        agree(f"la.norm(a, {order}, -2, True)", a=a)
        for axis in ("None", "(2, 0)", "()"):
            agree(f"la.vector_norm(a, axis={axis}, ord={order}, keepdims=True)", a=a)


@pytest.mark.parametrize(
    "expression",
    [
        "la.norm(a)",
        "la.norm(a, keepdims=True)",
        "la.norm(a[0, 0, 0])",
        "la.norm(a[:0], axis=0)",
        *[f"la.matrix_power(a[..., :3], {n})" for n in (0, 1, 2, 5, 6)],
        "la.multi_dot([a[0], a[1].T])",
        "la.multi_dot([a[0], a[1].T, a[0], a[1, :2].T])",
        "la.multi_dot([a[0, 0], a[1].T, a[0]])",
        "la.multi_dot([a[0, 0], a[1].T, a[0], a[1, 1]])",
        "la.matmul(a, a.mT)",
        "la.tensordot(a, a, axes=([0, 1], [0, 1]))",
        "la.vecdot(a, a, axis=1)",
        "la.outer(a[0, 0], a[1, 1])",
        "la.cross(a[0], a[1], axis=0)",
        "la.diagonal(a, offset=1)",
        "la.trace(a, offset=-1)",
        "la.trace(a, dtype='float32')",
        "la.matrix_transpose(a)",
    ],
)
def test_products_and_aliases(expression):
    agree(expression, a=np.arange(24, dtype="int32").reshape(2, 3, 4) % 5)


def test_tensor_equations():
    a, b = definite((6, 6), "float64").reshape(2, 3, 3, 2), normal((2, 3))
    for call in ["tensorinv(a)", "tensorinv(a.reshape(6, 2, 3), 1)", "tensorsolve(a, b)"]:
        agree(f"la.{call}", a=a, b=b)
    agree("la.tensorsolve(a.transpose(2, 0, 3, 1), b, (0, 2))", a=a, b=b)


def test_products_ignore_the_precision_of_the_block():
    a = definite((32, 32), "float32")
    with ga.precision("bf16"):
        for call in ["matrix_power(a, 3)", "multi_dot([a, a, a])", "pinv(a)", "lstsq(a, a)"]:
            agree(f"la.{call}", a=a)


def test_determinants_do_not_overflow_on_the_way():
    agree("la.det(a)", a=np.diag(np.array([1e30, 1e30, -1e-30, 1e-30], "float32")))
    agree("la.slogdet(a)", a=np.diag([1e300, 1e300, -1e300]))
    agree("la.slogdet(a)", a=np.ones((2, 3, 3), "complex64"))


def test_nan_spreads_without_an_error():
    a = definite((2, 2, 2), "float64")
    a[1, 1, 0] = np.nan
    for call in ["inv(a)", "det(a)", "cholesky(a)", "eigvalsh(a)", "qr(a)"]:
        agree(f"la.{call}", a=a)


def test_the_deprecated_modes_of_qr():
    a = normal((4, 3))
    with pytest.warns(DeprecationWarning, match="deprecated"):
        assert_equal(ga.linalg.qr(a, "full").R, ga.linalg.qr(a).R.get())
    with pytest.warns(DeprecationWarning, match="deprecated"):
        assert_equal(ga.linalg.qr(a, "economic"), ga.linalg.qr(a, "raw")[0].get().T)


@pytest.mark.parametrize(
    "call",
    [
        *[f"{name}(a[:2])" for name in ("inv", "det", "slogdet", "cholesky", "eig", "eigh")],
        *[f"{name}(a[0])" for name in ("inv", "qr", "svd", "svdvals", "pinv", "cond")],
        *[f"{name}(a * np.nan)" for name in ("svd", "svdvals", "eig", "eigvals", "eigh", "pinv")],
        "inv(a * 0)",
        "inv(a[[0, 1, 0]])",
        "solve(a * 0, a)",
        "solve(a * 0, a[:, :0])",
        "cholesky(-a)",
        "matrix_power(a * 0, -1)",
        "lstsq(a, a[:2])",
        "lstsq(a[None], a)",
        "cond(a[:0])",
        "tensorsolve(a[:2], a[0, :2])",
        "multi_dot([a, a[0], a])",
    ],
)
def test_linalg_errors(call):
    a = np.array([[2.0, 1, 0], [1, 4, 1], [0, 1, 2]])
    for xp in (np, ga):
        with pytest.raises(np.linalg.LinAlgError):
            eval(f"xp.linalg.{call}", {"xp": xp, "np": np, "a": xp.array(a)})


@pytest.mark.parametrize(
    "call",
    [
        *[f"{name}(a.astype('float16'))" for name in ("inv", "det", "qr", "svd", "eigh", "eig")],
        "solve(a, a.astype('float16'))",
        "solve(a, a[:2])",
        "solve(a, a[0, 0])",
        "solve(a[None].repeat(2, 0), a[None].repeat(3, 0))",
        "qr(a, 'other')",
        "eigh(a, 'X')",
        "pinv(a, 1, rtol=1)",
        "matrix_rank(a, 1, rtol=1)",
        "matrix_power(a, 1.5)",
        "multi_dot([a])",
        "multi_dot([a, a[:2], a])",
        "tensorinv(a, 0)",
        "outer(a, a)",
        "norm(a, 3)",
        "norm(a[0], 'fro')",
        "norm(a[None], 2)",
        "norm(a, axis=(0, 0))",
        "norm(a, axis=2)",
        "norm(a, axis=[0, 1])",
        "norm(a[:0, 0], -np.inf)",
    ],
)
def test_other_errors(call):
    check_error(f"xp.linalg.{call}", a=np.eye(3))
