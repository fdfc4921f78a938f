"""Huge, tiny and equal values. A result or a gradient that fits its dtype is found, even where the
plain formula would overflow on the way. The references are long doubles, which have the range."""

import itertools
import random
from collections.abc import Callable

import elementwise
import models
import numpy as np
import pytest
from binding import Scope
from cases import CASES
from draws import joined
from numerics import limits, require, rounded, widened
from table import COMPLEXES, FLOATS, HALVES, OPS, real_part

Array = np.ndarray
WIDE = np.longdouble
# [outer, extent, inner], for each way that a kernel divides its work.
BLOCKS = [(40, 3, 1), (3, 700, 1), (1, 70001, 1), (2, 100, 3), (1, 5, 300), (1, 4001, 17)]


def sizes(dtype: str) -> Array:
    """From the least to the largest, and on each side of where a square leaves the range."""
    info = limits(dtype)
    tiny, most = WIDE(float(info.smallest_normal)), WIDE(float(info.max))
    roots = [np.sqrt(tiny) / 300, np.sqrt(tiny), np.sqrt(most) * 0.7, np.sqrt(most) * 1.1]
    return np.array([tiny * 4, 0.3, 1 - float(info.eps), 1.75, most / 5, most * 0.9, *roots], WIDE)


def assert_near(got: Array, want: Array, ulps: float, scale: object = 0, *shown: object) -> None:
    """The ulps are of `want`, or of `scale` if that is larger. Subnormals may be flushed."""
    dtype = got.dtype.name
    info = limits(dtype)
    ulps = ulps if got.dtype.itemsize > 2 else 2
    mine = widened(got, WIDE)
    size = np.maximum(abs(want), scale)
    bound = ulps * float(info.eps) * size + float(info.smallest_normal)
    overflows = size + bound > float(info.max)
    good = (abs(mine - want) <= bound) | (mine == want) | np.isnan(mine) & np.isnan(want)
    good |= overflows & (mine == widened(rounded(want * (1 + 1e-3), dtype), WIDE))
    require(good, got, want, *shown)


# ---- Reductions, scans and norms ----


def patterns(dtype: str, shape: tuple, seed: int) -> dict[str, Array]:
    rng, info = np.random.default_rng(seed), limits(dtype)
    noise = rng.uniform(-1, 1, shape).astype(WIDE)
    most, place = float(info.max), np.indices(shape)[1]
    found = {f"signs of {size:.0e}": noise * size for size in sizes(dtype)[[0, 5, 6, 9]]}
    found |= {
        "huge": (0.75 + noise / 5) * most,
        "cancelling": np.where(place < (shape[1] + 1) // 2, 0.9, -0.9) * most,
        "one huge": np.where(place == shape[1] - 1, -most, noise),
        "neighbours": 1024 * (1 + float(info.eps) * (noise > 0)),
        "a size each": noise * rng.choice(sizes(dtype), (shape[0], 1, shape[2])),
    }
    return {name: rounded(x, dtype) for name, x in found.items()}


def blocks_for(dtype: str) -> list[tuple]:
    """The 16-bit floats have the kernels of float32."""
    return BLOCKS[:2] if dtype in HALVES else BLOCKS


def sampled(named: dict[str, Array], seed: int) -> list[tuple[str, Array]]:
    """Long doubles are slow, so a large block has two of its patterns."""
    pairs = list(named.items())
    return pairs if pairs[0][1].size < 5000 else random.Random(seed).sample(pairs, 2)


def deviations(x: Array) -> Array:
    x = x - x[:, :1]
    return x - x.mean(1, keepdims=True)


def spread(x: Array, correction: int = 0) -> Array:
    return np.sqrt(np.square(deviations(x)).sum(1, keepdims=True) / (x.shape[1] - correction))


def norm_gradient(x: Array, g: Array) -> tuple:
    root = np.sqrt(np.mean(x * x, 1, keepdims=True))
    return (g - x / root * np.mean(g * x / root, 1, keepdims=True)) / root, 1 / root


def along_rows(s: Scope, op: str, x: object, *rest: object) -> object:
    return s.permute_dims(s.call(op, s.permute_dims(x, (0, 2, 1)), *rest), (0, 2, 1))


def soft_loss(s: Scope, x: object) -> object:
    """Every class has a label of 2^-17, so that even the longest row's add up to less than 1."""
    rows = s.permute_dims(x, (0, 2, 1))
    return s.cross_entropy(rows, s.full_like(rows, 2.0**-17))


def peak(x: Array) -> Array:
    return abs(x).max(1, keepdims=True)


# How to call each along axis 1, and then its value and its gradient, each with the size that the
# error goes with.
STATISTICS = {
    "sum": (
        lambda s, x: s.sum(x, (1,), True),
        lambda x: (x.sum(1, keepdims=True), abs(x).sum(1, keepdims=True) / 4),
        lambda x, g: (g + 0 * x, 0),
    ),
    "mean": (
        lambda s, x: s.mean(x, (1,), True),
        lambda x: (x.mean(1, keepdims=True), abs(x).mean(1, keepdims=True)),
        lambda x, g: (g / x.shape[1] + 0 * x, 0),
    ),
    "var": (
        lambda s, x: s.var(x, (1,), 1.0, True),
        lambda x: (spread(x, 1) ** 2, 0),
        lambda x, g: (d := 2 * g * deviations(x) / (x.shape[1] - 1), peak(d)),
    ),
    "std": (
        lambda s, x: s.std(x, (1,), 0.0, True),
        lambda x: (spread(x), 0),
        lambda x, g: (d := np.nan_to_num(g * deviations(x) / spread(x)) / x.shape[1], peak(d)),
    ),
    "cumulative_sum": (
        lambda s, x: s.cumulative_sum(x, 1, False),
        lambda x: (x.cumsum(1), abs(x).cumsum(1) * max(x.shape[1] / 64, 1) ** 0.5),
        None,
    ),
    "diff": (
        lambda s, x: s.diff(x, 1, 2, None, None),
        lambda x: (np.diff(x, 2, 1), (abs(x[:, :-2]) + abs(x[:, 1:-1]) + abs(x[:, 2:])) / 16),
        lambda x, g: (np.diff(np.pad(g, ((0, 0), (2, 2), (0, 0))), 2, 1), 1),
    ),
    "cross_entropy": (
        soft_loss,
        lambda x: (-(models.log_softmax(x, 1) * 2.0**-17).sum(1), 0),
        lambda x, g: (
            g[:, None] * (np.exp(models.log_softmax(x, 1)) * x.shape[1] - 1) / 2**17,
            x.shape[1] / 2**17,
        ),
    ),
    "logsumexp": (
        lambda s, x: s.logsumexp(x, (1,), True),
        lambda x: (models.logsumexp(x, 1, True), 1),
        lambda x, g: (g * np.exp(models.log_softmax(x, 1)), 1),
    ),
    "softmax": (
        lambda s, x: s.softmax(x, 1),
        lambda x: (y := np.exp(models.log_softmax(x, 1)), peak(y)),
        None,
    ),
    "layer_norm": (
        lambda s, x: along_rows(s, "layer_norm", x, None, None, 0.0),
        lambda x: (deviations(x) / spread(x), 8),
        lambda x, g: norm_gradient(deviations(x), g - g.mean(1, keepdims=True)),
    ),
    "rms_norm": (
        lambda s, x: along_rows(s, "rms_norm", x, None, 0.0),
        lambda x: (x / np.sqrt(np.mean(x * x, 1, keepdims=True)), 1),
        norm_gradient,
    ),
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", STATISTICS)
def test_statistic(s: Scope, seeds: Callable, op: str, dtype: str) -> None:
    call, value, gradient = STATISTICS[op]
    for seed, shape in seeds(blocks_for(dtype)):
        for name, x in sampled(patterns(dtype, shape, seed), seed):
            wide, watched = widened(x, WIDE), s.watch(x)
            y = call(s, watched)
            g = rounded(np.random.default_rng(seed).uniform(0.1, 0.4, y.shape), dtype)
            checks = [(y, *value(wide))]
            if gradient:
                slope = s.grad(s.multiply(y, g), [watched])[0]
                checks.append((slope, *gradient(wide, widened(g, WIDE))))
            for what, (got, want, scale) in zip(("value", "gradient"), checks, strict=False):
                try:
                    assert_near(got.read(), want, 64, scale)
                except AssertionError as error:
                    raise AssertionError(f"{what} for {name} of {shape}: {error}") from error


@pytest.mark.parametrize("dtype", FLOATS)
def test_equal_values_have_no_spread(s: Scope, seeds: Callable, dtype: str) -> None:
    for seed, shape in seeds(blocks_for(dtype)):
        for size in [0, 0.1, *sizes(dtype)[[0, 5]]]:
            levels = np.random.default_rng(seed).uniform(-1, 1, (shape[0], 1, shape[2]))
            x = s.watch(rounded(np.broadcast_to(levels * size, shape), dtype))
            for op in ("var", "std"):
                y = s.call(op, x, (1,), 1.0, False)
                assert not y.read().any() and not s.grad(y, [x])[0].read().any(), (op, shape, size)
            y = along_rows(s, "layer_norm", x, None, None, 1e-5)
            assert not y.read().any(), (shape, size)


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
@pytest.mark.parametrize("op", ["prod", "cumulative_prod"])
def test_factors_that_cancel(s: Scope, seeds: Callable, op: str, dtype: str) -> None:
    """They are powers of two, so the products are exact."""
    most = limits(dtype).maxexp - 2
    for seed, (outer, extent, inner) in seeds(blocks_for(dtype)):
        rng, half = np.random.default_rng(seed), (outer, extent // 2 + 1, inner)
        ups = rng.integers(most // 2, most, half) * rng.choice([-1, 1], (outer, 1, inner))
        in_turn = np.stack([ups, -ups], 2).reshape(outer, -1, inner)
        for exponents in in_turn, np.concat([ups, -ups], 1):
            x = rounded(np.ldexp(WIDE(1), exponents), dtype)
            totals = exponents.cumsum(1)
            want = rounded(np.ldexp(WIDE(1), np.clip(totals, -9999, 9999)), dtype)
            if op == "prod":
                assert np.array_equal(s.prod(x, (1,), False).read(), want[:, -1])
            else:
                fits = abs(totals) <= most
                assert np.array_equal(s.cumulative_prod(x, 1, False).read()[fits], want[fits])
            if op == "prod" and dtype in FLOATS:
                watched = s.watch(x)
                slope = s.grad(s.prod(watched, (1,), False), [watched])[0]
                assert_near(slope.read(), 1 / widened(x, WIDE), 4)


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize("op", ["sum", "mean", "cumulative_sum"])
def test_complex_totals(s: Scope, seeds: Callable, op: str, dtype: str) -> None:
    call, value, _ = STATISTICS[op]
    for seed, shape in seeds(BLOCKS[:5]):
        parts = patterns(real_part(dtype), shape, seed)
        real, imaginary = parts["cancelling"], parts["a size each"]
        y = call(s, joined(real, imaginary, dtype)).read()
        for got, x in (y.real, real), (y.imag, imaginary):
            want, scale = value(widened(x, WIDE))
            assert_near(got, want, 64, scale)


@pytest.mark.parametrize("dtype", FLOATS)
def test_average_of_huge_windows(s: Scope, dtype: str) -> None:
    x = rounded(np.full((4, 6), sizes(dtype)[5]), dtype)
    assert_near(s.avg_pool2d(x, 2, 3, None).read(), widened(x, WIDE)[:2, :2], 4)


# ---- Element-wise ops ----


def crossed(values: Array, op: str) -> list[Array]:
    pairs = itertools.product(values, repeat=1 + (op in elementwise.BINARY))
    return list(np.array(list(pairs), values.dtype).T)


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


# The slopes that can be far from 1, for each operand.
SLOPES = {
    "square": lambda a: [2 * a],
    "reciprocal": lambda a: [-1 / a**2],
    "multiply": lambda a, b: [b, a],
    "divide": lambda a, b: [1 / b, -a / b**2],
    "sqrt": lambda a: [0.5 / np.sqrt(a)],
    "log": lambda a: [1 / a],
    "log1p": lambda a: [1 / (1 + a)],
    "log2": lambda a: [1 / (a * np.log(WIDE(2)))],
    "log10": lambda a: [1 / (a * np.log(WIDE(10)))],
    "asin": lambda a: [1 / np.sqrt((1 - a) * (1 + a))],
    "acos": lambda a: [-1 / np.sqrt((1 - a) * (1 + a))],
    "atan": lambda a: [1 / (1 + a * a)],
    "asinh": lambda a: [1 / np.sqrt(a * a + 1)],
    "acosh": lambda a: [1 / np.sqrt((a - 1) * (a + 1))],
    "atanh": lambda a: [1 / ((1 - a) * (1 + a))],
    "atan2": lambda a, b: [b / (a * a + b * b), -a / (a * a + b * b)],
    "hypot": lambda a, b: [a / np.hypot(a, b), b / np.hypot(a, b)],
    "logaddexp": lambda a, b: [sigmoid(a - b), sigmoid(b - a)],
}
SMOOTH = [op for op in elementwise.REFERENCES if CASES[op].ulps or op in SLOPES]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", [op for op in SMOOTH if OPS[op].has_gradient])
def test_function(s: Scope, op: str, dtype: str) -> None:
    """Where the value and its slopes fit, the gradients are right, or at least are numbers."""
    operands = crossed(rounded(np.r_[sizes(dtype), -sizes(dtype)], dtype), op)
    wide, watched = [widened(x, WIDE) for x in operands], [s.watch(x) for x in operands]
    y, want = s.call(op, *watched), CASES[op].model(*wide)
    assert_near(y.read(), want, 32, op == "logaddexp", *operands)
    info = limits(dtype)
    fits = (abs(want) < float(info.max)) & (abs(want) > float(info.smallest_normal))
    for i, gradient in enumerate(s.grad(s.multiply(y, 0.25), watched)):
        slope = SLOPES[op](*wide)[i] if op in SLOPES else 0
        tried = fits & (abs(slope) < float(info.max))
        got, shown = gradient.read()[tried], [x[tried] for x in operands]
        if op in SLOPES:
            assert_near(got, slope[tried] / 4, 32, op == "logaddexp", *shown)
        elif op != "pow" or i == 0:  # a negative base has no slope in its exponent
            require(~np.isnan(widened(got)), got, got, *shown)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", SLOPES)
def test_slope_that_does_not_fit(s: Scope, op: str, dtype: str) -> None:
    """The incoming gradient is small enough to bring it back into range."""
    info = limits(dtype)
    values = np.r_[sizes(dtype), float(info.smallest_normal) / 16]
    operands = crossed(rounded(np.r_[values, -values], dtype), op)
    wide, watched = [widened(x, WIDE) for x in operands], [s.watch(x) for x in operands]
    small, y = rounded(sizes(dtype)[0], dtype), s.call(op, *watched)
    for slope, gradient in zip(
        SLOPES[op](*wide), s.grad(s.multiply(y, small), watched), strict=True
    ):
        tried = np.isfinite(widened(y.read())) & (abs(slope) > float(info.max))
        want, shown = slope[tried] * widened(small, WIDE), [x[tried] for x in operands]
        assert_near(gradient.read()[tried], want, 256, 0, *shown)


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize(
    "op", [op for op in elementwise.COMPLEX_ULPS if op != "pow" and "complex64" in OPS[op].dtypes]
)
def test_complex_function(s: Scope, op: str, dtype: str) -> None:
    part = sizes(dtype)[[0, 1, 4, 5, 6, 8, 9]]
    part = np.r_[part, np.sqrt(part[3]) * 0.45, -part[::2]]
    operands = crossed(joined(part[:, None], part, dtype).ravel(), op)
    want = CASES[op].model(*(widened(x, WIDE) for x in operands))
    fits = np.maximum(abs(want.real), abs(want.imag)) < float(limits(dtype).max) * 0.99
    got, want = s.call(op, *operands).read()[fits], want[fits]
    for mine, true in (got.real, want.real), (got.imag, want.imag):
        assert_near(mine, true, 16, abs(want), *(x[fits] for x in operands))


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_negative_power_of_a_huge_complex_number(s: Scope, dtype: str) -> None:
    z = np.array([1 + 0.25j], dtype) * np.sqrt(limits(dtype).max)
    got = s.pow(z, np.array(-2, dtype)).read()
    want = widened(z, WIDE) ** -2
    assert abs(got - want) < 1e-5 * abs(want)


@pytest.mark.parametrize("power", [-np.inf, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.5, 3.0, np.nan])
def test_constant_power_has_the_slope_of_any_other(s: Scope, power: float) -> None:
    x = s.watch(np.array([0.0, -0.0, 0.3, -1, -2, np.inf, -np.inf, np.nan]))
    got, want = (s.grad(s.pow(x, b), [x])[0].read() for b in (power, np.array([power])))
    assert_near(got, want, 4)
