"""Rounding to a dtype, and comparing results exactly or in units in the last place."""

import ml_dtypes
import numpy as np
from binding import STORAGE
from table import COMPLEXES, FLOAT8S, HALVES, is_inexact, real_part


def limits(dtype: str) -> object:
    info = ml_dtypes.finfo if is_inexact(dtype) else ml_dtypes.iinfo
    return info(STORAGE[real_part(dtype)])


def widened(x: np.ndarray, real: type = np.float64) -> np.ndarray:
    """Floats as `real`, and the 4-bit integers as bytes."""
    if x.dtype.kind == "c":
        return x.astype(np.result_type(real, np.complex64))
    if x.dtype in (STORAGE["int4"], STORAGE["uint4"]):
        return x.astype(np.int8)
    if x.dtype.kind in "biu":
        return x
    return (x if x.itemsize > 2 else x.astype(np.float32)).astype(real)


def spacing(x: np.ndarray, dtype: str) -> np.ndarray:
    info = limits(dtype)
    exponent = np.frexp(np.maximum(abs(x), float(info.smallest_normal)))[1]
    return np.ldexp(np.ones_like(x), exponent - 1 - info.nmant)


def rounded(x: np.ndarray, dtype: str) -> np.ndarray:
    """Rounds once, where ml_dtypes would go by way of float32."""
    x = np.asarray(x)
    if dtype in HALVES + FLOAT8S:
        x = x.astype(np.float64 if x.dtype in (np.float32, np.float64) else np.longdouble)
        unit = spacing(x, dtype)
        x = np.asarray(np.rint(x / unit) * unit).astype(np.float32)
    return x.astype(STORAGE[dtype])


def parts(x: np.ndarray) -> np.ndarray:
    return np.stack([x.real, x.imag]) if x.dtype.kind == "c" else x


def require(good: np.ndarray, got: np.ndarray, want: np.ndarray, *operands: object) -> None:
    if not np.all(good):
        wrong = np.argwhere(~np.atleast_1d(good))
        arrays = [x for x in operands if isinstance(x, np.ndarray) and x.shape == got.shape]
        lines = [
            f"at {at.tolist()}: got, wanted and operands are "
            + ", ".join(str(np.atleast_1d(x)[tuple(at)]) for x in (got, want, *arrays))
            for at in wrong[:6]
        ]
        raise AssertionError("\n".join([f"{len(wrong)} of {got.size} differ", *lines]))


def identical(got: np.ndarray, want: np.ndarray, zero_signs: bool) -> np.ndarray:
    """For each part of each element. All NaNs are alike."""
    got, want = parts(widened(got)), parts(widened(want))
    same = got == want
    if got.dtype.kind == "f":
        same &= (np.signbit(got) == np.signbit(want)) | (not zero_signs)
        same |= np.isnan(got) & np.isnan(want)
    return same


def assert_same(
    got: np.ndarray, want: np.ndarray, *operands: object, zero_signs: bool = True
) -> None:
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    same = identical(got, want, zero_signs)
    require(same.all(0) if got.dtype.kind == "c" else same, got, want, *operands)


def assert_close(
    got: np.ndarray,
    want: np.ndarray,
    ulps: float,
    *operands: object,
    scale: np.ndarray | None = None,
) -> None:
    """`want` is wider than `got`. The ulps are of `scale`, or else of `want`, whose zeros must then
    have the right sign. A 16-bit float is a float32 within the limit, rounded once."""
    assert got.shape == want.shape
    dtype = got.dtype.name
    size = np.nan_to_num(parts(want), posinf=0, neginf=0)
    size = np.hypot(*size) if dtype in COMPLEXES else abs(size)
    bound = ulps * spacing(
        size if scale is None else np.fmax(size, scale), "float32" if dtype in HALVES else dtype
    )
    bound = bound + spacing(size, dtype) / 2 * (dtype in HALVES)
    mine, true = parts(widened(got, np.longdouble)), parts(want)
    near = abs(mine - true) <= bound
    if scale is None:
        near &= (true != 0) | (mine != 0) | (np.signbit(mine) == np.signbit(true))
    good = near | identical(got, rounded(want, dtype), True)
    require(good.all(0) if dtype in COMPLEXES else good, got, want, *operands)
