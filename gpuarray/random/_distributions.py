"""The distributions that Generator and RandomState share, with NumPy's parameters."""

from typing import Any

import numpy as np

from gpuarray._core.array import ndarray, new_array
from gpuarray._core.element import scalar
from gpuarray._core.elementwise import evaluate_into
from gpuarray._devices import context_of
from gpuarray._kernels.random_specs import Fill, Sampler
from gpuarray._kernels.specs import Expression
from gpuarray._runtime.dtypes import FLOAT64, INT64, UINT8, UINT64, DType
from gpuarray.random import _vectors
from gpuarray.random._draws import fill_floats, fill_integers, sample
from gpuarray.random._parameters import (
    ABOVE_ONE,
    CHANCE,
    CHANCE_BELOW_ONE,
    LARGEST_POISSON_MEAN,
    NON_NEGATIVE,
    POISSON_MEAN,
    POSITIVE,
    POSITIVE_CHANCE,
    POSITIVE_NUMBER,
    context_for,
    count,
    on_device,
    real,
    refuse,
    result_shape,
    returned,
)
from gpuarray.random._philox import Philox
from gpuarray.random._single import single_float

_SCALE_AND_SHIFT = Expression((FLOAT64,) * 3).then("multiply", FLOAT64, 1).then("add", FLOAT64, 2)


class Distributions:
    _bits: Philox

    def _scaled(self, kind: Fill, size: Any, shift: Any, scale: Any) -> Any:
        if type(shift) is float and type(scale) is float:
            if size is None:
                return shift + scale * single_float(self._bits, kind)
            out = new_array(context_of(None), size, FLOAT64)
            return fill_floats(self._bits, out, kind, shift, scale)
        out = new_array(context_for(shift, scale), result_shape(size, shift, scale), FLOAT64)
        terms = [
            scalar(x, FLOAT64) if type(x) is float else on_device(x, out._context)
            for x in (scale, shift)
        ]
        evaluate_into(out, _SCALE_AND_SHIFT, fill_floats(self._bits, out, kind), *terms)
        return returned(out, size)

    def _draw(self, sampler: Sampler, size: Any, *given: Any, dtype: DType = FLOAT64) -> Any:
        out = new_array(context_for(*given), result_shape(size, *given), dtype)
        sample(self._bits, out, sampler, given)
        return returned(out, size)

    def _uniform(self, low: Any, high: Any, size: Any, ordered: bool) -> Any:
        low, high = real(low), real(high)
        width = high - low
        refuse((abs(width) == np.inf) | (width != width), "range is not finite", OverflowError)
        if ordered:
            refuse(width < 0, "high - low < 0")
        return self._scaled(Fill.UNIFORM, size, low, width)

    def bytes(self, length: int) -> bytes:
        words = new_array(context_for(), -(-length // 8) if length >= 0 else length, UINT64)
        return fill_integers(self._bits, words, 0, 2**64).view(UINT8)[:length].get().tobytes()

    # Real values

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        return self._draw(Sampler.BETA, size, real(a, "a", POSITIVE), real(b, "b", POSITIVE))

    def chisquare(self, df: Any, size: Any = None) -> Any:
        return self._draw(Sampler.GAMMA, size, real(df, "df", POSITIVE) / 2, 2.0)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return self._scaled(Fill.EXPONENTIAL, size, 0.0, real(scale, "scale", NON_NEGATIVE))

    def f(self, dfnum: Any, dfden: Any, size: Any = None) -> Any:
        freedoms = real(dfnum, "dfnum", POSITIVE), real(dfden, "dfden", POSITIVE)
        return self._draw(Sampler.F, size, *freedoms)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        shape, scale = real(shape, "shape", NON_NEGATIVE), real(scale, "scale", NON_NEGATIVE)
        return self._draw(Sampler.GAMMA, size, shape, scale)

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._draw(Sampler.GUMBEL, size, real(loc), real(scale, "scale", NON_NEGATIVE))

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._draw(Sampler.LAPLACE, size, real(loc), real(scale, "scale", NON_NEGATIVE))

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._draw(Sampler.LOGISTIC, size, real(loc), real(scale, "scale", NON_NEGATIVE))

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        return self._draw(Sampler.LOGNORMAL, size, real(mean), real(sigma, "sigma", NON_NEGATIVE))

    def noncentral_chisquare(self, df: Any, nonc: Any, size: Any = None) -> Any:
        df, nonc = real(df, "df", POSITIVE), real(nonc, "nonc", NON_NEGATIVE)
        return self._draw(Sampler.NONCENTRAL_CHISQUARE, size, df, nonc)

    def noncentral_f(self, dfnum: Any, dfden: Any, nonc: Any, size: Any = None) -> Any:
        freedoms = real(dfnum, "dfnum", POSITIVE), real(dfden, "dfden", POSITIVE)
        return self._draw(Sampler.NONCENTRAL_F, size, *freedoms, real(nonc, "nonc", NON_NEGATIVE))

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._scaled(Fill.NORMAL, size, real(loc), real(scale, "scale", NON_NEGATIVE))

    def pareto(self, a: Any, size: Any = None) -> Any:
        return self._draw(Sampler.PARETO, size, real(a, "a", POSITIVE))

    def power(self, a: Any, size: Any = None) -> Any:
        return self._draw(Sampler.POWER, size, real(a, "a", POSITIVE))

    def rayleigh(self, scale: Any = 1.0, size: Any = None) -> Any:
        return self._draw(Sampler.RAYLEIGH, size, real(scale, "scale", NON_NEGATIVE))

    def standard_cauchy(self, size: Any = None) -> Any:
        return self._draw(Sampler.CAUCHY, size)

    def standard_t(self, df: Any, size: Any = None) -> Any:
        return self._draw(Sampler.STUDENT, size, real(df, "df", POSITIVE))

    def triangular(self, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
        left, mode, right = real(left), real(mode), real(right)
        refuse(left > mode, "left > mode")
        refuse(mode > right, "mode > right")
        refuse(left == right, "left == right")
        return self._draw(Sampler.TRIANGULAR, size, left, mode, right)

    def vonmises(self, mu: Any, kappa: Any, size: Any = None) -> Any:
        return self._draw(Sampler.VONMISES, size, real(mu), real(kappa, "kappa", NON_NEGATIVE))

    def wald(self, mean: Any, scale: Any, size: Any = None) -> Any:
        mean, scale = real(mean, "mean", POSITIVE), real(scale, "scale", POSITIVE)
        return self._draw(Sampler.WALD, size, mean, scale)

    def weibull(self, a: Any, size: Any = None) -> Any:
        return self._draw(Sampler.WEIBULL, size, real(a, "a", NON_NEGATIVE))

    # Counts

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return self._draw(Sampler.BINOMIAL, size, count(n, "n"), real(p, "p", CHANCE), dtype=INT64)

    def geometric(self, p: Any, size: Any = None) -> Any:
        return self._draw(Sampler.GEOMETRIC, size, real(p, "p", POSITIVE_CHANCE), dtype=INT64)

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> Any:
        good, bad, drawn = count(ngood, "ngood"), count(nbad, "nbad"), count(nsample, "nsample")
        refuse((good >= 10**9) | (bad >= 10**9), "both ngood and nbad must be less than 1000000000")
        refuse(good + bad < drawn, "ngood + nbad < nsample")
        return self._draw(Sampler.HYPERGEOMETRIC, size, good, bad, drawn, dtype=INT64)

    def logseries(self, p: Any, size: Any = None) -> Any:
        return self._draw(Sampler.LOGSERIES, size, real(p, "p", CHANCE_BELOW_ONE), dtype=INT64)

    def negative_binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        n, p = real(n, "n", POSITIVE_NUMBER), real(p, "p", POSITIVE_CHANCE)
        refuse((1 - p) / p * (n + 10 * n**0.5) > LARGEST_POISSON_MEAN, "n too large or p too small")
        return self._draw(Sampler.NEGATIVE_BINOMIAL, size, n, p, dtype=INT64)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return self._draw(Sampler.POISSON, size, real(lam, "lam", POISSON_MEAN), dtype=INT64)

    def zipf(self, a: Any, size: Any = None) -> Any:
        return self._draw(Sampler.ZIPF, size, real(a, "a", ABOVE_ONE), dtype=INT64)

    # Vectors

    def dirichlet(self, alpha: Any, size: Any = None) -> ndarray:
        return _vectors.dirichlet(self._bits, alpha, size)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> ndarray:
        return _vectors.multinomial(self._bits, n, pvals, size)

    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Any = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> ndarray:
        return _vectors.normal(self._bits, mean, cov, size, check_valid, tol, method)
