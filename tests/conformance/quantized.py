"""What quantizing and quantized products should give, worked out in NumPy.

A scheme is a format and a word for its options, such as "fp8_e4m3 tile" or "nf4 256".
"""

from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

import gpuarray as ga

from .compare import assert_equal, assert_within
from .data import BFLOAT16, COMPLEX, E4M3, E5M2, FP8, SIXTEEN_BIT, eps, round_to, widen
from .layouts import lay_out
from .products import FP8_ACCUMULATION, device_e4m3, product_dtype

THRESHOLD = 6.0
OPTIONS = {
    "tensor": {"scaling": "tensor"},
    "row": {"scaling": "row"},
    "block": {"scaling": "block"},
    "tile": {"scaling": "block", "block_size": (128, 128)},
    "outliers": {"outlier_threshold": THRESHOLD},
}
BLOCK_SIZES = [32, 64, 128, 256, 512, 1024, 2048, 4096]

FP8_SCALINGS = ["tensor", "row", "block", "tile"]
E4M3_SCHEMES = [f"fp8_e4m3 {scaling}" for scaling in FP8_SCALINGS]
E5M2_SCHEMES = [f"fp8_e5m2 {scaling}" for scaling in FP8_SCALINGS]
INT8_SCHEMES = ["int8 row", "int8 outliers"]
FOUR_BIT_SCHEMES = ["nf4 64", "fp4 64"]
SCHEMES = [*E4M3_SCHEMES, *E5M2_SCHEMES, *INT8_SCHEMES, *FOUR_BIT_SCHEMES]
EACH_FORMAT = ["fp8_e4m3 row", "fp8_e5m2 row", "int8 row", *FOUR_BIT_SCHEMES]
EACH_SCALING = [*E4M3_SCHEMES, *INT8_SCHEMES, "nf4 64"]

LARGEST_CODE = {"fp8_e4m3": 448, "fp8_e5m2": 57344, "int8": 127, "nf4": 1, "fp4": 6}
SMALLEST_SCALE = np.float32(2.0**-126)
LARGEST_MAGNITUDE = np.float32(3.4e38)  # larger ones count as this

# The quantiles of the QLoRA paper, as bitsandbytes holds them in float32.
NF4 = np.float32(
    [
        -1.0,
        -0.6961928009986877,
        -0.5250730514526367,
        -0.39491748809814453,
        -0.28444138169288635,
        -0.18477343022823334,
        -0.09105003625154495,
        0.0,
        0.07958029955625534,
        0.16093020141124725,
        0.24611230194568634,
        0.33791524171829224,
        0.44070982933044434,
        0.5626170039176941,
        0.7229568362236023,
        1.0,
    ]
)


def format_of(scheme):
    return scheme.split()[0]


def is_four_bit(scheme):
    return format_of(scheme) in ("nf4", "fp4")


def scheme_beside(scheme):
    """How a dense operand is quantized beside an FP8 or int8 one."""
    return scheme.replace("tile", "block").replace("e5m2", "e4m3")


def quantize(x, scheme):
    name, word = scheme.split()
    return ga.quantize(x, name, **(OPTIONS.get(word) or {"block_size": int(word)}))


def sample(rng, shape, dtype="float32"):
    """Normal values whose size varies by row and along each row, so that a wrong scale shows.

    A few pass THRESHOLD, and always one.
    """
    along = np.exp2(rng.uniform(-1, 1, shape[-1] // 32 + 1)).repeat(32)[: shape[-1]]
    across = np.exp2(rng.uniform(-2, 1, (*shape[:-1], 1)))
    values = rng.standard_normal(shape, np.float32) * np.float32(along) * np.float32(across)
    if values.size:
        values.flat[rng.integers(values.size)] = -1.3 * THRESHOLD
    return values.astype(dtype)


def every_code(name):
    """The finite codes of a format, ascending."""
    if name in ("nf4", "int8"):
        return NF4 if name == "nf4" else np.arange(-127, 128, dtype=np.float32)
    dtype = {"fp8_e4m3": E4M3, "fp8_e5m2": E5M2, "fp4": ml_dtypes.float4_e2m1fn}[name]
    codes = np.arange(16 if name == "fp4" else 256, dtype=np.uint8).view(dtype).astype(np.float32)
    return np.unique(codes[np.isfinite(codes)])


def around_every_tie(name):
    """Each code, the points halfway between them, and the float32 on either side of those."""
    codes = every_code(name)
    ties = (codes[:-1] + codes[1:]) / 2
    return np.concatenate([codes, ties, np.nextafter(ties, -np.inf), np.nextafter(ties, np.inf)])


def saturate(values, dtype):
    """Rounded to `dtype`, with finite values staying finite."""
    values, largest = widen(values), float(ml_dtypes.finfo(dtype).max)
    return round_to(np.where(np.isinf(values), values, np.clip(values, -largest, largest)), dtype)


def _spread_maxima(magnitudes, size, axis):
    length = magnitudes.shape[axis]
    maxima = np.maximum.reduceat(magnitudes, np.arange(0, length, size), axis)
    return maxima.take(np.arange(length) // size, axis)


def group_maxima(magnitudes, scheme):
    """For each element, the largest of those that share its scale."""
    word = scheme.split()[1]
    if word == "tensor":
        return magnitudes.max()
    if word in ("row", "outliers"):
        return magnitudes.max(axis=-1, keepdims=True)
    maxima = _spread_maxima(magnitudes, int(word) if word.isdigit() else 128, -1)
    return _spread_maxima(maxima, 128, -2) if word == "tile" else maxima


def _nearest_codes(scaled, name):
    if name == "nf4":  # a tie takes the lower code
        return NF4[np.searchsorted((NF4[:-1] + NF4[1:]) / 2, scaled)]
    if name == "int8":
        return np.rint(scaled)
    dtype = {"fp8_e4m3": E4M3, "fp8_e5m2": E5M2, "fp4": ml_dtypes.float4_e2m1fn}[name]
    return np.clip(scaled, -LARGEST_CODE[name], LARGEST_CODE[name]).astype(dtype).astype(np.float32)


def _with_outliers(x, dtype):
    outlying = (~(np.abs(x) < THRESHOLD)).reshape(-1, x.shape[-1]).any(axis=0)
    too_large = (np.isfinite(x) & (np.abs(x) > 65504)).any()
    kept = saturate(x, BFLOAT16 if dtype == BFLOAT16 or too_large else np.float16)
    return np.where(outlying, widen(kept), reference(np.where(outlying, 0, x), "int8 row"))


def reference(host, scheme):
    """Each element's code times its scale, exactly, in float64."""
    name = format_of(scheme)
    x = saturate(host, np.float32) if host.dtype == np.float64 else host.astype(np.float32)
    if not x.size:
        return widen(x)
    if scheme == "int8 outliers":
        return _with_outliers(x, host.dtype)
    finite = np.isfinite(x)
    largest = group_maxima(np.where(finite, np.minimum(np.abs(x), LARGEST_MAGNITUDE), 0), scheme)
    scales = np.maximum(largest / np.float32(LARGEST_CODE[name]), SMALLEST_SCALE)
    values = widen(_nearest_codes(x * (1 / scales), name)) * scales
    if name == "fp8_e5m2" and device_e4m3() == E4M3:
        return np.where(finite, values, x)
    spoiled = ~finite if name.startswith("fp8") else group_maxima(~finite, scheme)
    return np.where(spoiled, np.nan, values)


@dataclass(frozen=True)
class Quantized:
    """A QuantizedArray as `.device`, beside the values that it should stand for."""

    device: "ga.QuantizedArray"
    values: np.ndarray
    dtype: np.dtype
    scheme: str
    axis: int = -1  # the one that the scales run along

    @classmethod
    def of(cls, host, scheme, layout="contiguous"):
        device = quantize(lay_out(host, layout), scheme)
        return cls(device, reference(host, scheme), host.dtype, scheme)

    @property
    def T(self):
        axis = -1 - self.axis - self.values.ndim
        return replace(self, device=self.device.T, values=self.values.T, axis=axis)

    @property
    def mT(self):
        axis = {-1: -2, -2: -1}.get(self.axis, self.axis)
        return replace(self, device=self.device.mT, values=self.values.mT, axis=axis)

    def dequantized(self):
        return saturate(saturate(self.values, np.float32), self.dtype)

    def suits(self, inner_axis):
        return self.axis == inner_axis or self.scheme.endswith(("tensor", "tile"))

    def check(self):
        assert (self.device.shape, self.device.dtype) == (self.values.shape, self.dtype)
        assert_equal(self.device.dequantize(), self.dequantized())


def operand(rng, shape, kind, dtype="float32"):
    """A `Quantized` if `kind` is a scheme; else a host array, "dense" or of the dtype named."""
    if " " in kind:
        return Quantized.of(sample(rng, shape, dtype), kind)
    return sample(rng, shape, dtype if kind == "dense" else kind)


def on_device(x):
    return x.device if isinstance(x, Quantized) else ga.asarray(x)


def _entering(x, inner_axis, partner):
    """The values with which `x` enters a product whose scales suit it."""
    if isinstance(x, Quantized):
        return x.values
    if x.dtype in FP8:
        return widen(x)
    rows = np.moveaxis(x, inner_axis, -1)
    return np.moveaxis(reference(rows, scheme_beside(partner.scheme)), -1, inner_axis)


def expected_product(a, b, dtype=None):
    """`a @ b` before its last rounding, and the error allowed in it.

    Each operand is a `Quantized` or a host array.
    """
    right_ndim = b.values.ndim if isinstance(b, Quantized) else b.ndim
    sides = [(a, -1), (b, -min(right_ndim, 2))]
    quantized = [(x, axis) for x, axis in sides if isinstance(x, Quantized)]
    as_codes = quantized and not {a.dtype, b.dtype} & {*COMPLEX}
    as_codes = as_codes and all(x.suits(k) and not is_four_bit(x.scheme) for x, k in quantized)
    if as_codes:
        left, right = _entering(a, -1, b), _entering(b, sides[1][1], a)
    else:
        left, right = (widen(x.dequantized() if isinstance(x, Quantized) else x) for x in (a, b))
    magnitude = np.abs(left) @ np.abs(right)
    error = (left.shape[-1] + 8) * eps("float32")
    fp8 = [
        x.scheme.startswith("fp8") if isinstance(x, Quantized) else x.dtype in FP8 for x in (a, b)
    ]
    if any(fp8) if as_codes else all(fp8) and not quantized:
        error = max(error, FP8_ACCUMULATION)
    bound = error * magnitude
    if not as_codes:
        # Decoding inside the product may round each weight to 16 bits at another step than
        # `dequantize` does. Those errors are independent, so they add up as a random walk.
        dtypes = [*(x.dtype for x, _ in quantized), np.dtype(dtype)] if quantized else []
        rounding = sum(eps(narrow) for narrow in dtypes if narrow in SIXTEEN_BIT)
        walk = np.sqrt(np.abs(left) ** 2 @ np.abs(right) ** 2)
        bound = bound + rounding * np.minimum(magnitude, 4 * walk)
    return left @ right, bound


def assert_rounded_once(actual, exact, bound, dtype):
    """`actual` is a value within `bound` of `exact`, rounded to `dtype`."""
    if np.dtype(dtype) in SIXTEEN_BIT:
        subnormal = float(ml_dtypes.finfo(dtype).smallest_subnormal)
        bound = bound + eps(dtype) / 2 * (np.abs(exact) + bound) + subnormal / 2
    assert_within(actual, exact, bound, dtype)


def assert_product(actual, a, b, dtype=None):
    exact, bound = expected_product(a, b, dtype)
    dtype = product_dtype(a.dtype, b.dtype) if dtype is None else dtype
    assert_rounded_once(actual, exact, bound, dtype)


def check_product(a, b, dtype=None):
    assert_product(ga.matmul(on_device(a), on_device(b), dtype=dtype), a, b, dtype)


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def assert_gemm(actual, a, b, c=None, *, alpha=1, beta=0, bias=None, activation=None, dtype=None):
    product, bound = expected_product(a, b, dtype)
    terms = [alpha * product]
    terms += [beta * widen(c)] if beta else []
    terms += [] if bias is None else [widen(bias)]
    exact = sum(terms)
    bound = abs(alpha) * bound + 4 * eps("float32") * sum(np.abs(term) for term in terms)
    if dtype is None:
        dtype = product_dtype(a.dtype, b.dtype)
        dtype = product_dtype(dtype, c.dtype) if beta else dtype
    if np.dtype(dtype) in SIXTEEN_BIT and (len(terms) > 1 or activation == "gelu"):
        # A library's epilogue may round what it has so far before each step, as NumPy would.
        steps = np.cumsum(np.broadcast_arrays(*terms), axis=0)[: None if activation else -1]
        bound = bound + eps(dtype) / 2 * np.abs(steps).sum(axis=0)
    if activation == "relu":
        exact, bound = np.maximum(exact, 0), np.where(exact < -bound, 0, bound)
    if activation == "gelu":
        # Its slope stays under 1.13. For a 16-bit result, a GPU's 11-bit tanh is good enough.
        tanh_error = 2.0**-11 if np.dtype(dtype) in SIXTEEN_BIT else 8 * eps("float32")
        exact, bound = gelu(exact), 1.13 * bound + tanh_error * np.abs(exact) / 2
    assert_rounded_once(actual, exact, bound, dtype)


def check_gemm(a, b, c=None, *, bias=None, **options):
    c_there, bias_there = (None if x is None else ga.array(x) for x in (c, bias))
    actual = ga.gemm(on_device(a), on_device(b), c_there, bias=bias_there, **options)
    assert_gemm(actual, a, b, c, bias=bias, **options)
    if c is not None:
        assert_equal(c_there, c)
