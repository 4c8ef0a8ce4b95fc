"""NumPy's rules for each product: shapes, dtypes, `out=` and errors."""

import re
from functools import partial

import numpy as np
import pytest

import gpuarray as ga

from .compare import assert_equal, check, check_call, check_effect, check_error
from .data import BFLOAT16, FP8, NUMPY_DTYPES, counting, dtypes, small_integers
from .layouts import LAYOUTS, Twin
from .products import exact_product

GOOD_SHAPES = {
    "xp.matmul(a, b)": [
        ((4,), (4,)),
        ((4,), (4, 5)),
        ((3, 4), (4,)),
        ((3, 4), (4, 5)),
        ((1, 4), (4, 1)),
        ((3, 1), (1, 5)),
        ((4,), (2, 4, 5)),
        ((2, 3, 4), (4,)),
        ((2, 3, 4), (4, 5)),
        ((3, 4), (2, 4, 5)),
        ((2, 1, 3, 4), (6, 4, 5)),
        ((2, 1, 4), (2, 4, 1)),
        ((0,), (0,)),
        ((3, 0), (0, 5)),
        ((2, 3, 0), (0,)),
        ((0, 4), (4, 5)),
        ((3, 4), (4, 0)),
        ((0, 3, 4), (1, 4, 5)),
    ],
    "a @ b": [((3, 4), (4, 5))],
    "a.dot(b)": [((3, 4), (4, 5)), ((4,), (4,))],
    "xp.dot(a, b)": [
        ((), ()),
        ((), (3, 4)),
        ((3, 4), ()),
        ((4,), (4, 5)),
        ((2, 3, 4), (4,)),
        ((4,), (2, 4, 5)),
        ((2, 3, 4), (4, 5)),
        ((3, 4), (2, 4, 5)),
        ((2, 3, 4), (6, 2, 4, 5)),
        ((2, 3, 0), (4, 0, 5)),
        ((0, 4), (2, 4, 5)),
    ],
    "xp.vdot(a, b)": [((), ()), ((4,), (4,)), ((3, 4), (2, 6)), ((0,), (0,))],
    "xp.vdot(a.T, b)": [((3, 4), (4, 3))],
    "xp.inner(a, b)": [((), (3,)), ((4,), (4,)), ((2, 3, 4), (5, 6, 4)), ((3, 0), (2, 0))],
    "xp.outer(a, b)": [((), ()), ((3,), (4,)), ((2, 3), (2, 2)), ((0,), (3,))],
    "xp.tensordot(a, b)": [((2, 3, 4), (3, 4, 5)), ((3, 4), (3, 4)), ((2, 0, 4), (0, 4, 5))],
    "xp.tensordot(a, b, 0)": [((2, 3), (4,)), ((), ())],
    "xp.tensordot(a, b, axes=1)": [((2, 3, 4), (4, 5, 2))],
    "xp.tensordot(a, b, (0, -1))": [((4, 3), (2, 5, 4))],
    "xp.tensordot(a, b, ([2, 0], [0, 1]))": [((2, 3, 4), (4, 2, 5))],
    "xp.tensordot(a, b, ((), ()))": [((2,), (3,))],
    "xp.vecdot(a, b)": [((4,), (4,)), ((3, 4), (4,)), ((2, 1, 4), (3, 4)), ((3, 0), (3, 0))],
    "xp.vecdot(a, b, axis=0)": [((4, 3), (4, 3)), ((4, 3), (4,)), ((4, 2, 3), (4, 3))],
    "xp.vecdot(a, b, keepdims=True)": [((3, 4), (3, 4)), ((4,), (4,))],
    "xp.vecdot(a, b, axis=-2, keepdims=True)": [((2, 4, 3), (4, 1))],
    "xp.matvec(a, b)": [((3, 4), (4,)), ((3, 4), (5, 4)), ((2, 1, 3, 4), (5, 4)), ((3, 0), (0,))],
    "xp.vecmat(a, b)": [((4,), (4, 3)), ((5, 4), (4, 3)), ((5, 4), (2, 1, 4, 3)), ((0,), (0, 3))],
}

MISMATCHED_SHAPES = {
    "matmul": [
        ((3, 4), (5, 6)),
        ((3, 1), (4, 5)),
        ((3,), (4,)),
        ((3, 4), (3,)),
        ((2, 3, 4), (5, 4, 6)),
        ((0, 4), (5, 0)),
    ],
    "dot": [((3, 4), (5, 6)), ((3,), (4,)), ((1,), (4,)), ((2, 3, 4), (4, 5, 6))],
    "inner": [((3, 4), (4, 5))],
    "vdot": [((3,), (4,))],
    "tensordot": [((2, 3, 4), (4, 3, 5))],
    "vecdot": [((3, 4), (3, 5)), ((3, 4), (3, 1)), ((3, 4), (2, 4))],
    "matvec": [((3, 4), (3,)), ((2, 3, 4), (5, 4))],
    "vecmat": [((4,), (3, 4))],
}


def flatten(table):
    return [(key, *shapes) for key, rows in table.items() for shapes in rows]


@pytest.mark.parametrize("dtype", ["float32", "complex64", "int32"])
@pytest.mark.parametrize(("expression", "left", "right"), flatten(GOOD_SHAPES), ids=str)
def test_shapes(expression, left, right, dtype, rng):
    check(expression, a=small_integers(rng, left, dtype), b=small_integers(rng, right, dtype))


@pytest.mark.parametrize(("name", "left", "right"), flatten(MISMATCHED_SHAPES), ids=str)
def test_mismatched_shapes_are_both_named(name, left, right):
    with pytest.raises(ValueError) as refusal:
        getattr(ga, name)(ga.ones(left), ga.ones(right))
    message = re.sub(r"\s", "", str(refusal.value))
    assert str(left).replace(" ", "") in message
    assert str(right).replace(" ", "") in message


@pytest.mark.parametrize(
    "product",
    [ga.gemm, ga.matmul_out_of_core, partial(ga.einsum, "ij,jk")],
    ids=["gemm", "out of core", "einsum"],
)
def test_other_products_name_both_shapes_too(product):
    with pytest.raises(ValueError, match=r"\(3, 4\).*\(5, 6\)"):
        product(np.ones((3, 4)), np.ones((5, 6)))


@pytest.mark.parametrize("name", ["matmul", "dot", "inner", "tensordot", "vecdot"])
@pytest.mark.parametrize("left", NUMPY_DTYPES, ids=str)
def test_promotion(name, left):
    def call(xp, a, b):
        return getattr(xp, name)(a, b)

    shapes = [(0, 2, 2), (2, 2)] if name == "tensordot" else [(0, 2), (2,)]
    for right in NUMPY_DTYPES:
        operands = list(zip(shapes, (left, right), strict=True))
        check_call(call, [np.zeros(*o) for o in operands], [ga.zeros(*o) for o in operands])


@pytest.mark.parametrize(
    "name", ["dot", "vdot", "inner", "tensordot", "vecdot", "matvec", "vecmat"]
)
@pytest.mark.parametrize("dtype", [*dtypes("bool float16"), BFLOAT16, FP8[0]], ids=str)
def test_every_product_takes_the_narrow_dtypes(name, dtype, rng):
    a, b = small_integers(rng, (2, 5, 5), dtype)
    actual = getattr(ga, name)(ga.asarray(a), ga.asarray(b))
    assert_equal(actual, exact_product(a, b, getattr(np, name)))


@pytest.mark.parametrize("dtype", [*dtypes("bool float16"), BFLOAT16, FP8[0]], ids=str)
def test_outer_takes_the_narrow_dtypes(dtype, rng):
    a, b = small_integers(rng, (2, 5), dtype)
    assert_equal(ga.outer(ga.asarray(a), ga.asarray(b)), exact_product(a, b, np.outer))


def operands():
    return {
        "a": counting(3, 4),
        "b": counting(4, 4) - 7,
        "n": counting(4, 4, dtype="int8") * 7,
        "out": np.full((3, 4), np.nan, "float32"),
        "wide": np.full((3, 4), np.nan),
    }


@pytest.mark.parametrize(
    "expression",
    [
        "a @ np.ones((4, 2), 'float32')",
        "np.ones((2, 3)) @ a",
        "a @ [1, 2, 3, 4]",
        "[1, 2, 3] @ a",
        "a.dot([1.0, 2, 3, 4])",
        "xp.dot([1, 2], [3, 4])",
        "xp.dot(a, 2)",
        "xp.dot(2.5, n)",
        "xp.inner(a, 2.0)",
        "xp.matmul(n, n, dtype='int32')",
        "xp.matmul(n, n, dtype='float32')",
        "xp.matmul(a, b, dtype='float64')",
        "xp.matmul(a.astype(float), b, dtype='float32')",
        "xp.matmul(a / 2, b / 2, dtype='int32', casting='unsafe')",
        "xp.matmul(a + 2049, b[:, 1:2] > 5, dtype='float16')",
    ],
)
def test_host_operands_and_dtype(expression):
    check(expression, **operands())


@pytest.mark.parametrize(
    "statement",
    [
        "assert xp.matmul(a, b, out=out) is out",
        "assert xp.matmul(a, b, out) is out",
        "assert xp.matmul(a, b, out=(out,)) is out",
        "assert xp.dot(a, b, out=out) is out",
        "assert a.dot(b, out) is out",
        "assert xp.outer(a[:, 0], b[0], out=out) is out",
        "xp.matmul(a, b, out=wide)",
        "xp.matmul(n[:3], n, out=wide)",
        "xp.matmul(a, b / 2, out=n[:3], casting='unsafe')",
        "xp.matmul(a, b[0], out=out[:, 1])",
        "xp.matmul(a[0], b[0], out=out[1, 1, ...])",
        "xp.matmul(a[:, :0], b[:0], out=out)",
        "xp.matmul(a[:1], b, out=out[:, None])",
        "xp.dot(a[:, :0], b[:0], out=out)",
        "xp.dot(a, np.float32(2), out=out)",
        "xp.vecdot(a, b[0], out=out[:, 2])",
        "xp.matvec(b, a, out=out)",
        "xp.vecmat(a, b, out=out)",
        "c = a; c @= b; assert c is a",
        "a @= b.astype(float)",
        "a @= np.eye(4)[::-1]",
        "a[1] @= b",
        "n @= n",
    ],
)
def test_out(statement):
    arrays = operands()
    arrays["a"] %= 3
    check_effect(statement, **arrays)


@pytest.mark.parametrize(
    "statement",
    [
        "a @ 2",
        "2 @ a",
        "a @ a[0, 0]",
        "xp.vecdot(a, 2)",
        "xp.vecdot(a, a, axis=2)",
        "xp.matvec(a[0], a[0])",
        "xp.vecmat(a[0], a[0])",
        "xp.tensordot(a, b, ([0, 1], [0]))",
        "xp.tensordot(b, b, ([0, 0], [0, 1]))",
        "xp.tensordot(a, b, (2, 0))",
        "xp.matmul(a, b, out=out.T)",
        "xp.matmul(a, b, out=out[:1])",
        "xp.matmul(a[:1], b, out=out)",
        "xp.matmul(a, b, out=n[:3])",
        "xp.matmul(a, b, out=[0])",
        "xp.matmul(wide, b, out=out, casting='safe')",
        "xp.matmul(a, b, dtype='int32')",
        "xp.matmul(a, n, casting='no')",
        "xp.dot(a, b, out=wide)",
        "xp.dot(a, b, out=out[::-1])",
        "xp.dot(a, b, out=out.reshape(4, 3))",
        "xp.dot(a, b, out=out.reshape(4, 3).T)",
        "xp.dot(a, b, out=out[None])",
        "a @= b[:, :2]",
        "a @= b[:, :1]",
        "b @= b[0]",
        "n @= b",
    ],
)
def test_bad_calls(statement):
    check_error(statement, **operands())


@pytest.mark.parametrize("operand", [None, "text", object()], ids=["None", "text", "object"])
def test_operands_that_are_not_numbers_are_refused(operand):
    with pytest.raises(TypeError):
        ga.ones((2, 2)) @ operand


@pytest.mark.parametrize("dtype", FP8, ids=str)
def test_a_product_cannot_be_asked_for_in_fp8(dtype):
    a = ga.ones((16, 16), dtype)
    with pytest.raises(TypeError):
        ga.matmul(a, a, dtype=dtype)


@pytest.mark.parametrize("layout", [*LAYOUTS, "fortran"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "int32"])
@pytest.mark.parametrize("shape", [(24, 40), (3, 9, 5), (9, 1), (1, 9)], ids=str)
def test_out_of_any_layout_is_overwritten_and_nothing_else_is(shape, dtype, layout, rng):
    a = small_integers(rng, (*shape[:-1], 16), dtype)
    b = small_integers(rng, (16, shape[-1]), dtype)
    out = Twin(np.full(shape, 99 if dtype == "int32" else np.nan, dtype), layout)
    ga.matmul(ga.asarray(a), ga.asarray(b), out=out.device)
    out.host[...] = exact_product(a, b)
    out.check()


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize(
    "statement",
    [
        "a @= b",
        "a @= a",
        "a @= a.T",
        "a[::2] @= b",
        "xp.matmul(a, b, out=b)",
        "xp.matmul(a, b, out=a.T)",
        "xp.matmul(a[:-1], b, out=a[1:])",
        "xp.matmul(a, a[0], out=a[:, 0])",
        "xp.dot(a, b, out=a)",
        "xp.dot(a, b[0], out=b[0])",
        "c = a.reshape(4, 35, 35); c @= c[0]",
    ],
)
def test_out_may_overlap_an_operand(statement, dtype, rng):
    a, b = small_integers(rng, (2, 70, 70), dtype)
    check_effect(statement, a=a, b=b)
