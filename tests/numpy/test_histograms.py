"""bincount and the histograms, against NumPy's own. Counts and edges must be exactly the same."""

import ctypes
from collections.abc import Callable

import numpy as np
import pytest
from binding import STATUS, STORAGE, RillError, Scope, Tensor
from draws import Draw
from numerics import assert_same, limits, rounded, widened
from table import FLOATS, INTEGERS, OPS

BINNING = {"bincount", "histogram", "histogram_between"}
FORMS = ["least", "empty", *["small"] * 6, "long", "long", "huge", "huge"]


def pair(span: tuple[float, float] | None) -> object:
    return span and (ctypes.c_double * 2)(*span)


def draw_weights(g: Draw, x: np.ndarray) -> np.ndarray | None:
    """Small and whole, so that their sums are exact in any order."""
    dtype = g.pick(None, None, "float32", "float64", "float16", "int16", "uint8", "bool")
    shape = g.within(x.shape) if g.flag() else x.shape
    return dtype and g.rng.integers(-3, 4, shape).astype(dtype)


def put(s: Scope, g: Draw, x: np.ndarray | None) -> Tensor | None:
    return None if x is None else g.put(s, x)


def spread(weights: np.ndarray | None, x: np.ndarray) -> np.ndarray | None:
    return None if weights is None else np.broadcast_to(weights, x.shape).astype(float).ravel()


def assert_totals(got: Tensor, want: np.ndarray, weights: np.ndarray | None) -> None:
    dtype = np.int64 if weights is None else np.sum(weights).dtype
    assert_same(got.read(), want.astype(dtype), zero_signs=False)


def around(edges: np.ndarray) -> np.ndarray:
    """Each edge, and the numbers next to it."""
    infinity = edges.dtype.type(np.inf)
    return np.r_[edges, np.nextafter(edges, -infinity), np.nextafter(edges, infinity)]


@pytest.mark.parametrize("dtype", OPS["bincount"].dtypes)
def test_bincount(s: Scope, seeds: Callable, dtype: str) -> None:
    for seed, form in seeds(FORMS):
        g = Draw(seed, dtype, form)
        most = 1 if dtype == "bool" else min(g.pick(3, 255, 3000, 200_000), int(limits(dtype).max))
        x = g.rng.integers(0, most, g.shape(), endpoint=True).astype(dtype)
        weights, least = draw_weights(g, x), g.pick(0, 0, 2, 256, 300, 70_000)
        want = np.bincount(x.astype(np.int64).ravel(), spread(weights, x), least)
        assert_totals(s.bincount(put(s, g, x), put(s, g, weights), least), want, weights)


@pytest.mark.parametrize("dtype", [d for d in OPS["histogram"].dtypes if d != "bfloat16"])
def test_histogram(s: Scope, seeds: Callable, dtype: str) -> None:
    for seed, form in seeds(FORMS * 2):
        g = Draw(seed, dtype, form)
        span = g.pick(None, None, (0.0, 256.0), (-1.3, 2.1), (0.0, 1.0), (2.0, 2.0), (-7.0, 100.5))
        g.values = "wild" if span else "tame"
        x = g.array()
        bins, weights = g.pick(1, 3, 10, 256, *[5000] * (dtype != "float16")), draw_weights(g, x)
        got, edges = s.histogram(put(s, g, x), put(s, g, weights), bins, pair(span))
        values = x.astype(np.uint8 if dtype == "bool" else dtype).ravel()
        try:
            want_edges = np.histogram_bin_edges(values, bins, span)
        except ValueError:
            with pytest.raises(RillError, match="^histogram: .*that many distinct edges"):
                edges.eval()
            continue
        assert_same(edges.read(), want_edges, zero_signs=False)
        want = np.histogram(values, bins, span, weights=spread(weights, x))[0]
        assert_totals(got, want, weights)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_on_edges(s: Scope, seeds: Callable, dtype: str) -> None:
    for seed, bins in seeds([1, 2, 7, 10, 100, 255, 1000, 30_000] * 2):
        rng = np.random.default_rng(seed)
        low = float(rng.choice([0, 0.1, -1e-3, 3, -100]))
        span = low, low + float(rng.choice([1, 0.7, 255, 1e4 / 3]))
        x = around(np.histogram_bin_edges(np.zeros(0, dtype), bins, span))
        x = np.r_[x, np.array([np.nan, np.inf, -np.inf], dtype)]
        assert_totals(
            s.histogram(x, None, bins, pair(span))[0], np.histogram(x, bins, span)[0], None
        )


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16"])
def test_narrow_integers_that_are_counted_first(s: Scope, dtype: str) -> None:
    info = limits(dtype)
    x = np.random.default_rng(1).integers(info.min, info.max, 17 << info.bits, dtype, True)
    for span in None, (-100.0, 200.5):
        assert_totals(s.histogram(x, None, 37, pair(span))[0], np.histogram(x, 37, span)[0], None)


def test_bfloat16_is_counted_by_its_own_edges(s: Scope) -> None:
    x = rounded(np.random.default_rng(1).normal(size=1000), "bfloat16")
    got, edges = s.histogram(x, None, 12, pair((-1.3, 2.1)))
    assert_same(edges.read(), rounded(np.linspace(-1.3, 2.1, 13), "bfloat16"))
    assert_totals(got, np.histogram(widened(x), widened(edges.read()))[0], None)


@pytest.mark.parametrize("dtype", OPS["histogram_between"].dtypes)
def test_histogram_between(s: Scope, seeds: Callable, dtype: str) -> None:
    for seed, form in seeds(FORMS):
        g = Draw(seed, dtype, form, "wild")
        x, edges = g.array(), g.x((g.pick(2, 3, 9, 40, 700),), g.pick(dtype, dtype, "float64"))
        edges = np.sort(np.nan_to_num(widened(edges), posinf=np.inf, neginf=-np.inf)).astype(
            edges.dtype
        )
        weights = draw_weights(g, x)
        got = s.histogram_between(put(s, g, x), put(s, g, weights), put(s, g, edges))
        want = np.histogram(widened(x).ravel(), widened(edges), weights=spread(weights, x))[0]
        assert_totals(got, want, weights)


@pytest.mark.parametrize(
    "edges",
    [
        [-1, 0.0, -0.0, 1],
        [-np.inf, -np.inf, 0, np.inf],
        [0, 0],
        [0, 1, 1],
        2.0 ** np.arange(-99, 99),
    ],
)
def test_odd_edges(s: Scope, edges: list) -> None:
    x = np.r_[np.tile(around(np.array(edges, float)), 20), np.nan]
    assert_totals(
        s.histogram_between(x, None, np.array(edges, float)), np.histogram(x, edges)[0], None
    )


def test_large_integers_are_compared_exactly(s: Scope) -> None:
    x = 2**62 + np.arange(6)
    assert s.histogram_between(x, None, x[[1, 2, 4]]).read().tolist() == [1, 3]


def test_a_float32_sum_keeps_growing(s: Scope) -> None:
    weights = np.r_[np.float32(2**24), np.ones(1000, np.float32)]
    assert s.bincount(np.zeros(1001, np.uint8), weights, 0).read().tolist() == [2**24 + 1000]


def test_bits_do_not_depend_on_the_workers() -> None:
    x, weights = np.random.default_rng(1).normal(size=(2, 700_001))
    results = []
    for workers in 1, 2, 5:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HWLOC_SYNTHETIC", "pu:5")
            s = Scope(workers=workers)
        results.append(s.histogram(x, weights, 50, None)[0].read())
        s.close()
        assert_same(results[-1], results[0])
    np.testing.assert_allclose(results[0], np.histogram(x, 50, weights=weights)[0], atol=1e-9)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", sorted(BINNING))
def test_gradient_of_weights(s: Scope, op: str, dtype: str) -> None:
    x = np.array([[0, 3, 1], [9, 4, 3]], np.int32 if op == "bincount" else np.float32)
    weights = s.watch(np.ones(3, STORAGE[dtype]))
    if op == "bincount":
        y, want = s.bincount(x, weights, 0), [1 + 10, 4 + 5, 2 + 4]
    elif op == "histogram":
        y, want = s.histogram(x, weights, 3, pair((1, 4)))[0], [0 + 0, 3 + 3, 1 + 3]
    else:
        y, want = s.histogram_between(x, weights, np.float32([1, 3, 4])), [0 + 0, 2 + 2, 1 + 2]
    slopes = np.arange(1, y.shape[0] + 1).astype(STORAGE[dtype])
    (gradient,) = s.grad(s.multiply(y, slopes), [weights])
    assert_same(gradient.read(), np.array(want, STORAGE[dtype]))


def test_values_have_no_slope(s: Scope) -> None:
    x = s.watch(np.float32([0.5, 1.5, 2]))
    (gradient,) = s.grad(s.histogram(x, s.square(x), 2, None)[0], [x])
    assert gradient.read().tolist() == [1, 3, 4]


X, WHOLE = np.float32([1, 2, 3]), np.int32([1, 2, 3])
MISTAKES = [
    ("bincount", (X, None, 0), "float32"),
    ("bincount", (WHOLE, None, -1), "minlength is -1"),
    *(("bincount", (np.array([1, -5], d), None, 300), "-5 is negative") for d in INTEGERS[:4]),
    ("bincount", (np.uint64([2**64 - 1]), None, 0), "18446744073709551615 needs too many bins"),
    ("bincount", (WHOLE, None, 2**63 - 1), "9223372036854775807"),
    ("bincount", (WHOLE, X[:2], 0), r"the weights.*\[2\]"),
    ("bincount", (WHOLE, X.astype(np.complex64), 0), "the weights.*complex64"),
    ("histogram", (X.astype(np.complex64), None, 2, None), "complex64"),
    ("histogram", (X, None, 0, None), "at least one bin"),
    ("histogram", (X, None, 2**63 - 1, None), "9223372036854775807"),
    ("histogram", (X, None, 2, pair((2, 1))), "from 2 to 1 must be"),
    ("histogram", (X, None, 2, pair((0, np.inf))), "from 0 to inf must be"),
    ("histogram", (X, None, 2, pair((np.nan, 1))), "from nan to 1 must be"),
    ("histogram", (X, None, 2, pair((0, 1e39))), "that many distinct edges"),
    ("histogram", (X, None, 100, pair((1e7, 1e7 + 1))), "that many distinct edges"),
    *(("histogram", (X * v, None, 2, None), "not all finite") for v in (np.nan, np.inf, -np.inf)),
    ("histogram_between", (X, None, X[:1]), r"shape \[1\]"),
    ("histogram_between", (X, None, X[None]), r"shape \[1, 3\]"),
    ("histogram_between", (X, None, X[::-1]), "ascending"),
    ("histogram_between", (X[:0], None, X[::-1]), "ascending"),
    ("histogram_between", (X, None, X * np.nan), "no NaN"),
    ("histogram_between", (X, None, X > 0), "the edges.*bool"),
]


@pytest.mark.parametrize(("op", "arguments", "message"), MISTAKES)
def test_mistakes(s: Scope, op: str, arguments: tuple, message: str) -> None:
    result = s.call(op, *arguments)
    with pytest.raises(RillError, match=f"^{op}: .*{message}") as error:
        (result[0] if op == "histogram" else result).eval()
    assert error.value.status in (STATUS["err_invalid"], STATUS["err_limit"])
