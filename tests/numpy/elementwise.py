"""What each element-wise op should give, and how closely."""

import math

import numpy as np
from draws import joined
from table import OPS

PI = 4 * np.arctan(np.longdouble(1))


def erfc(t: np.ndarray) -> np.ndarray:
    """Python's, corrected for rounding a long double argument."""
    near = np.clip(t, -30, 30).astype(np.float64)
    slope = 2 / np.sqrt(PI) * np.exp(-np.square(t))
    return np.vectorize(math.erfc, "g")(near) - slope * (np.clip(t, -30, 30) - near)


def floor_divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """With an infinity the standard prefers the plain quotient, and NumPy follows Python."""
    if a.dtype.kind != "f":
        return a // b
    exact = (a.astype(np.longdouble) // b).astype(a.dtype)
    return np.where(np.isinf(b) | (abs(a / b) >= 2**53), a / b, exact)


def power(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For a scalar exponent of 0.5, NumPy takes a square root, whose special cases differ."""
    a, b = (x.astype(np.result_type(a, b), order="C") for x in np.broadcast_arrays(a, b))
    return np.power(a.ravel(), b.ravel()).reshape(a.shape)


def allowed(op: str, operands: tuple) -> tuple:
    """With no negative integer for an exponent."""
    if op != "pow" or operands[1].dtype.kind != "i":
        return operands
    return operands[0], np.asarray(np.maximum(operands[1], ~operands[1]))


def sign(z: np.ndarray) -> np.ndarray:
    """The standard has NaN + NaN j for any NaN part, and z / |z| otherwise."""
    if z.dtype.kind != "c":
        return np.sign(z)
    return np.where(z == 0, 0, joined(z.real / abs(z), z.imag / abs(z), z.dtype))


def expm1(z: np.ndarray) -> np.ndarray:
    """The standard's complex special cases are those of exp(z) - 1, with +0 for either zero."""
    if z.dtype.kind != "c":
        return np.expm1(z)
    near = np.expm1(z)
    return np.where(np.isfinite(z), joined(near.real + 0, near.imag, z.dtype), np.exp(z) - 1)


def log1p(z: np.ndarray) -> np.ndarray:
    """NumPy's complex log1p loses a small real part, and the sign of a zero imaginary one."""
    if z.dtype.kind != "c":
        return np.log1p(z)
    x, y = z.real, z.imag
    far = np.log(joined(x + 1, y, z.dtype))
    return np.where(abs(z) < 0.5, joined(np.log1p(x * (2 + x) + y * y) / 2, far.imag, z.dtype), far)


def logarithm(z: np.ndarray, base: int) -> np.ndarray:
    y, scale = np.log(z), np.log(np.longdouble(base))
    return joined(y.real / scale, y.imag / scale, z.dtype) if z.dtype.kind == "c" else y / scale


def gated(x: np.ndarray, gate: np.ndarray) -> np.ndarray:
    """At -infinity, the limit."""
    return np.where(x == -np.inf, -0.0, x * gate)


def clip(x: np.ndarray, low: np.ndarray | None, high: np.ndarray | None) -> np.ndarray:
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


REFERENCES = {name: getattr(np, name, None) for name in OPS if OPS[name].family == "Element-wise"}
REFERENCES |= {
    "sign": sign,
    "reciprocal": lambda x: 1 / x if x.dtype.kind in "fc" else np.where(abs(x) == 1, x, 0),
    "floor_divide": floor_divide,
    "pow": power,
    "expm1": expm1,
    "log1p": log1p,
    "log2": lambda x: logarithm(x, 2),
    "log10": lambda x: logarithm(x, 10),
    "erf": lambda x: np.vectorize(math.erf, "g")(x.astype(np.float64)),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: gated(x, erfc(-x / np.sqrt(np.longdouble(2))) / 2),
    "silu": lambda x: gated(x, 1 / (1 + np.exp(-x))),
    "complex": lambda a, b: joined(a, b, np.complex128),
    "clip": clip,
    # Between zeros the standard gives the second, and NumPy's float16 the first.
    "nextafter": lambda a, b: np.where(a == b, b, np.nextafter(a, b)),
}
BINARY = {name for name, ufunc in REFERENCES.items() if getattr(ufunc, "nin", 1) == 2}
BINARY |= {"floor_divide", "pow", "complex", "nextafter"}

# The ops that are not exact. The limits on a device are those of the OpenCL standard, 7.4.
ON_DEVICE = {"divide": 2.5, "reciprocal": 2.5, "sqrt": 3, "pow": 16, "erf": 16, "gelu": 20}
ON_DEVICE |= {"tan": 5, "atan": 5, "tanh": 5, "atanh": 5, "atan2": 6, "sigmoid": 7, "silu": 8}
ULPS = dict.fromkeys(
    """exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    erf gelu pow hypot atan2 logaddexp sigmoid silu""".split(),  # noqa: SIM905
    4,
)
# Of the size of the result. A power's error grows with that of its logarithm.
COMPLEX_ULPS = dict.fromkeys(
    [*ULPS, "abs", "sign", "sqrt", "square", "multiply", "divide", "reciprocal"], 6
)
COMPLEX_ULPS["pow"] = 32

# The standard leaves these open: complex arithmetic on infinities and NaNs, and the order of zeros.
FINITE_IF_COMPLEX = {"square", "multiply", "divide", "reciprocal", "pow"}
EITHER_ZERO = {"maximum", "minimum", "clip", "relu", "max", "min", "max_pool", "max_pool2d"}
