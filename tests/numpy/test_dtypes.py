"""Casts between all dtypes, and the functions that describe dtypes."""

import ctypes
from collections.abc import Callable

import numpy as np
import pytest
from binding import CODES, STORAGE, RillError, Scope, c_type, checked, function
from draws import Draw, specials
from models import cast
from numerics import assert_same, limits, rounded, widened
from table import COMPLEXES, DTYPES, FLOAT8S, HALVES, is_inexact, promoted, real_part


def every_value(dtype: str) -> np.ndarray:
    size = STORAGE[dtype].itemsize
    return np.arange(16 if "int4" in dtype else 256**size, dtype=f"u{size}").view(STORAGE[dtype])


def hard_values(source: str, target: str) -> np.ndarray:
    """At and beside the target's limits, and the points halfway between its values."""
    if target == "bool" or source in COMPLEXES:
        return specials(source)
    points = widened(specials(real_part(target))).astype(np.longdouble)
    if is_inexact(target):
        if target in FLOAT8S:
            points = widened(every_value(target), np.longdouble)
        points = np.r_[points, 2.0 ** np.r_[24, 31, 53, 60, 63], -(2.0**60)]
        binade = np.maximum(
            2 ** np.floor(np.log2(abs(points))), float(limits(target).smallest_normal)
        )
        points = np.r_[points, points + np.sign(points) * binade * float(limits(target).eps) / 2]
    if not is_inexact(source):
        return cast(np.r_[points - 1, points, points + 1], source)
    x = cast(np.r_[points, points - 0.5, points + 0.5, points + 1], source)
    return np.concat([x, *(np.nextafter(x, np.full_like(x, end)) for end in (np.inf, -np.inf))])


@pytest.mark.parametrize("dtype", DTYPES)
def test_casts(s: Scope, seeds: Callable, dtype: str) -> None:
    for seed, target in seeds(DTYPES):
        g = Draw(seed, dtype, values="wild")
        if dtype != "bool" and STORAGE[dtype].itemsize == 1:
            x = every_value(dtype)
        else:
            x = np.concat([specials(dtype), hard_values(dtype, target), g.x((600,))])
        y = s.astype(g.put(s, x), target)
        if dtype in COMPLEXES and target not in ("bool", *COMPLEXES):
            with pytest.raises(RillError, match=f"^astype: {dtype} .* {target}"):
                y.eval()
        else:
            assert y.dtype == target
            assert_same(y.read(), cast(x, target), x)


@pytest.mark.parametrize("dtype", FLOAT8S + HALVES)
def test_every_pattern_agrees_with_ml_dtypes(s: Scope, dtype: str) -> None:
    x = every_value(dtype)
    wide = x.astype(np.float32)
    assert_same(s.astype(x, "float32").read(), wide)
    ordered = np.sort(wide)
    wide = np.concat([wide, ordered[1:] / 2 + ordered[:-1] / 2, hard_values("float32", dtype)])
    assert_same(s.astype(wide, dtype).read(), wide.astype(STORAGE[dtype]), wide)
    assert_same(rounded(wide, dtype), wide.astype(STORAGE[dtype]), wide)


@pytest.mark.parametrize("dtype", ["bool", "int4", "uint4"])
def test_spare_bits_are_ignored(s: Scope, dtype: str) -> None:
    raw = np.arange(256, dtype=np.uint8)
    clean = raw != 0 if dtype == "bool" else (raw & 15).view(STORAGE[dtype])
    x = s.bitcast(raw, dtype, (256,))
    for y in (
        x,
        s.take(x, np.arange(256), 0),
        s.concat([s.narrow(x, 0, 0, 9), s.narrow(x, 0, 9, 256)], 0),
    ):
        assert_same(s.astype(y, "int32").read(), clean.astype(np.int32))
        assert s.array_equal(y, clean).read()
    if dtype == "bool":
        assert s.sum(x, None, False).read() == 255
        assert s.argmax(x, 0, False).read() == 1
        assert_same(
            s.argsort(s.flip(x, None), 0, False).read(), np.argsort(clean[::-1], stable=True)
        )


@pytest.mark.parametrize("dtype", DTYPES)
def test_descriptions(dtype: str) -> None:
    code = CODES[dtype]
    assert function("dtype_size")(code) == STORAGE[dtype].itemsize
    for other in DTYPES:
        assert function("result_type")(code, CODES[other]) == CODES.get(promoted(dtype, other), 0)
        assert function("can_cast")(code, CODES[other]) == (promoted(dtype, other) == other)
    if dtype != "bool":
        kind, call = ("float", "finfo") if is_inexact(dtype) else ("integer", "iinfo")
        info = c_type(f"rill_{kind}_info")()
        checked(function(call)(code, ctypes.byref(info)))
        for field in {name for name, _ in info._fields_} - {"dtype"}:
            want = getattr(limits(dtype), field)
            assert getattr(info, field) == (float(want) if kind == "float" else want), field
