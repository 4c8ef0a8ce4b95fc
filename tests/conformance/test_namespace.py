"""NumPy's namespace and protocols: what runs on the device, and what falls back to the host."""

import copy
import io
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest

import gpuarray as ga
from gpuarray._runtime import fallback

from .compare import assert_equal, check, check_effect, check_error

pytestmark = pytest.mark.composed
A = np.arange(12.0).reshape(3, 4)


@pytest.fixture
def warning(monkeypatch):
    """Fallbacks warn, as if for the first time."""
    monkeypatch.setenv("GPUARRAY_FALLBACK", "warn")
    monkeypatch.setattr(fallback, "_reported", set())


@pytest.mark.parametrize(
    "call",
    [
        "np.dot(a, a.T)",
        "np.concatenate([a, np.ones((1, 4))])",
        "np.sum(a, 1, keepdims=True)",
        "np.where(a > 3, a, 0)",
        "np.add.reduce(a, axis=1)",
        "np.maximum.accumulate(a)",
        "np.multiply.outer(a[0], a[1])",
        "np.divmod(a, 5)[1]",
        "np.abs(a - 5)",
        "np.matmul(a, a.T)",
        "np.linalg.matrix_power(a[:, :3], 2)",
        "np.fft.fftshift(a)",
        "np.lib.stride_tricks.sliding_window_view(a, 2, 1)",
        "np.zeros_like(a)",
        "np.ones(3, like=a)",
        "np.asarray([1, 2], like=a)",
        "np.ones(4) - a",
    ],
)
def test_numpys_functions_stay_on_the_device(call, strict):
    check(call, a=A)


@pytest.mark.parametrize(
    "statement",
    [
        "h += a",
        "np.add(a, 1, out=h, where=a > 5)",
        "np.copyto(h, a)",
        "np.copyto(dst=h, src=a)",
        "np.cumsum(a, 0, None, h)",
        "np.clip(a, 2, 5, out=h)",
        "np.add.at(h, [0, 0], a[:2])",
        "np.putmask(h, a > 5, a)",
    ],
)
def test_a_numpy_array_to_write_to_is_written(statement, strict):
    found, expected = np.ones((3, 4)), np.ones((3, 4))
    exec(statement, {"np": np, "a": ga.array(A), "h": found})
    exec(statement, {"np": np, "a": A, "h": expected})
    assert (expected != 1).any()
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("base", [object, np.ndarray])
def test_another_librarys_array_leads(base):
    class Labelled(base):
        def __array_ufunc__(self, *args, **kwargs):
            return "theirs"

        def __array_function__(self, *args):
            return "theirs"

    other = Labelled() if base is object else np.ones(2).view(Labelled)
    assert np.add(ga.ones(2), other) == np.dot(ga.ones(2), other) == "theirs"


def test_numpys_mark_for_an_absent_keyword_is_understood(strict):
    check("np.sum(a, axis=0, keepdims=np._NoValue, initial=np._NoValue)", a=A)


@pytest.mark.parametrize("call", ["a + m", "np.add(a, m)", "ga.mean(m)", "ga.sort(m)"])
def test_a_mask_is_not_silently_ignored(call):
    masked = np.ma.masked_greater(A, 5)
    with pytest.raises(TypeError, match="mask"):
        eval(call, {"np": np, "ga": ga, "a": ga.array(A), "m": masked})
    assert_equal(ga.asarray(masked), np.asarray(masked))


@pytest.mark.parametrize("xp", [np, ga], ids=["numpy", "gpuarray"])
def test_a_missing_function_runs_on_the_host_and_warns_once(xp, warning, device):
    x, y = A[0], A[1] ** 2
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            fitted, covariance = xp.polyfit(ga.array(x), ga.array(y), 1, cov=True)
    assert [(w.category, w.filename) for w in caught] == [(ga.FallbackWarning, __file__)]
    assert "numpy.polyfit" in str(caught[0].message)
    assert fitted.device is device
    assert_equal(fitted, np.polyfit(x, y, 1))
    assert_equal(covariance, np.polyfit(x, y, 1, cov=True)[1])


@pytest.mark.usefixtures("own_kernels")
def test_a_fallback_can_be_forbidden(strict):
    with pytest.raises(ga.FallbackError, match=r"numpy\.roots"):
        ga.roots(ga.ones(3))


def test_a_fallback_returns_to_its_operands_device(warning, other_device):
    with pytest.warns(ga.FallbackWarning):
        assert ga.polyder(ga.ones(3, device=other_device)).device is other_device


def test_a_foreign_ufunc_writes_to_our_arrays(warning):
    doubled = np.frompyfunc(lambda x: 2 * x, 1, 1)
    a, out = ga.array(A), ga.zeros((3, 4))
    with pytest.warns(ga.FallbackWarning, match="ufunc"):
        assert doubled(a, out=out, casting="unsafe") is out
    assert_equal(out, 2 * A)


def test_vectorize_returns_to_the_device(warning):
    with pytest.warns(ga.FallbackWarning, match="vectorize"):
        check("xp.vectorize(lambda x: max(x, 4.0))(a)", a=A)
    check("xp.vectorize(otypes=['int8'])(lambda x: x)(a)", a=A)


def test_text_needs_no_fallback(strict):
    text = io.StringIO()
    ga.savetxt(text, ga.array(A), delimiter=",")
    assert_equal(ga.loadtxt(io.StringIO(text.getvalue()), delimiter=",", usecols=1), A[:, 1])
    assert np.array2string(ga.array(A)) == np.array2string(A)
    check("xp.fromiter(range(4), 'int16')")
    check("xp.frombuffer(a.tobytes())", a=A)


def test_numpys_types_and_settings_are_passed_through():
    for name in ("floating", "intp", "errstate", "s_", "testing", "ndindex", "euler_gamma"):
        assert getattr(ga, name) is getattr(np, name)
    with pytest.raises(AttributeError, match=r"gpuarray.*nonesuch"):
        ga.nonesuch  # noqa: B018


def test_the_array_api_namespace(device):
    assert ga.ones(1).__array_namespace__() is ga.ones(1).__array_namespace__(api_version="2023.12")
    assert ga.ones(1).__array_namespace__() is ga
    with pytest.raises(ValueError, match=r"2025\.12"):
        ga.ones(1).__array_namespace__(api_version="1999")
    info = ga.__array_namespace_info__()
    assert info.default_device() is device and device in info.devices()
    assert info.default_dtypes(device=device)["real floating"] == ga.float64
    assert set(info.dtypes(kind="complex floating")) == {"complex64", "complex128"}


@pytest.mark.parametrize(
    "question",
    [
        "xp.result_type(a, 'complex64', 1)",
        "xp.result_type(a.astype('int8'), 1.0)",
        "xp.can_cast(a, 'float32')",
        "xp.common_type(a)",
        "xp.finfo(a.dtype).eps",
        "xp.shape([a, a]), xp.ndim(a), xp.size(a, 1), xp.size([1, 2])",
        "np.shape(a), np.result_type(a), np.iscomplexobj(a)",
        "xp.isscalar(a[0, 0]), xp.isscalar(a), xp.iterable(a), xp.iterable(a[0, 0])",
        "xp.isfortran(a.T), xp.isfortran(a[0]), xp.isrealobj(a), xp.iscomplexobj([1j])",
        "xp.shares_memory(a[:, ::2], a[:, 1::2]), xp.shares_memory(a[0], a[:, 1])",
        "xp.require(a.T, requirements='C').flags.c_contiguous",
        "(a == None).tolist(), (a != 'auto').tolist()",
        "xp.ndarray((2, 3), 'int8', order='F').strides",
        "round(a[1, 1] / 3, 2).dtype, round(a[1, 1] / 3), a[1, 1].is_integer()",
        "[0] * a.astype(int)[0, 2]",
    ],
)
def test_questions_have_numpys_answers(question):
    assert eval(question, {"xp": ga, "np": np, "a": ga.array(A)}) == eval(
        question, {"xp": np, "np": np, "a": A}
    )


def test_narrow_floats_are_floats():
    assert ga.isdtype(ga.bfloat16, "real floating") and not ga.isdtype(ga.bfloat16, "integral")
    assert ga.finfo(ga.ones(1, ga.bfloat16)).eps == 2**-7


@pytest.mark.parametrize(
    "call",
    [
        "xp.array([a, a + 1])",
        "xp.array((a[0, 1], a.astype('int8')[1, 1]))",
        "xp.array([[a[0, 1], 2], [1j, a[1, 1]]])",
        "xp.array([a[0], [1, 2, 3, 4]], 'int16')",
        "xp.array([[a[0]], [np.ones(4)]], order='F')",
        "xp.sum([a, a], axis=0)",
        "xp.broadcast_arrays(a[:, :1], [1, 2])[0]",
    ],
)
def test_lists_of_arrays(call):
    check(call, a=A)


def test_lists_of_arrays_stay_where_they_are(other_device):
    a = ga.ones(2, device=other_device)
    for made in ga.array([a, a]), ga.zeros_like([a, a]), ga.full(2, [a[0], a[1]]):
        assert made.device is other_device
    with pytest.raises(ValueError, match="different devices"):
        ga.array([a, ga.ones(2)])
    check_error("xp.array([a[0], a[0, :2]])", a=A)


def test_a_list_of_arrays_is_assigned_in_the_targets_type():
    large = np.array([2**60 + 1, 0, 0])
    check_effect("a[1:] = [a[0], 1.0]", a=large)
    check_error("a[:2] = [a[2], 300]", a=large.astype("uint8"))


def test_copying_where():
    check_effect("xp.copyto(a, a[::-1], where=a > 4)", a=A)
    check_effect("xp.copyto(a, 7, where=[True, False, True, False])", a=A)
    check_error("xp.copyto(a, 7, where=a)", a=A)


def test_shape_and_writeable_can_be_set():
    a = ga.array(A)
    for shape in [(1, 2, 1, 2, 3), (2, -1)]:
        a.shape = shape
        assert_equal(a, A.reshape(shape))
    with pytest.raises(AttributeError):
        a.T.shape = 12
    a.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        a[0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        a[0].setflags(write=True)
    a.setflags(write=True)
    a[0] = 1


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_and_pickles(duplicate):
    for host in (A, A.T, A[:, ::2], A[:0], A.astype(ga.bfloat16), np.array(3)):
        original = ga.array(host)
        twin = duplicate(original)
        assert_equal(twin, host)
        assert twin.device is original.device and not ga.may_share_memory(twin, original)
    assert hash(duplicate(ga.array(A).sum())) == hash(66.0)
    quantized = ga.quantize(A, "nf4").T
    assert_equal(duplicate(quantized).dequantize(), quantized.dequantize().get())


def test_a_stored_pickle_opens_on_a_machine_without_its_device(device):
    stored = pickle.loads((Path(__file__).parent / "stored" / "version1.pickle").read_bytes())
    assert stored["array"].device is device
    assert_equal(stored["array"], A)
    assert_equal(stored["quantized"].dequantize(), np.float32([[0, 127, -64]]))
