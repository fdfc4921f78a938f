"""The quantized ops against ONNX's formulas, in plain NumPy."""

import math
import re
from collections.abc import Callable

import numpy as np
import pytest
import windows
from binding import STATUS, STORAGE, RillError, Scope, listed
from draws import Draw, mapped
from numerics import assert_same, limits, rounded, widened
from table import FLOAT8S, FLOATS, INTEGERS, QUANTIZED
from test_bad_input import EXTREMES, spoiled

CODES = [name for name in INTEGERS + QUANTIZED + FLOAT8S if STORAGE[name].itemsize <= 4]
SMALL = [name for name in INTEGERS + QUANTIZED if STORAGE[name].itemsize == 1]
FORMS = ["least", "empty", *["small"] * 8, "long"]

# ---- Models ----


def computed(*arrays: np.ndarray) -> type:
    return np.float64 if any(x.dtype == np.float64 for x in arrays) else np.float32


def spread(parameter: np.ndarray | None, shape: tuple, how: dict) -> np.ndarray:
    """A scale or a zero point for each element, as float64."""
    if parameter is None or parameter.size == 1:
        return np.float64(0 if parameter is None else parameter.astype(np.float64).item())
    parameter, axis = parameter.astype(np.float64), how["axis"] % len(shape)
    if how["block"]:
        return parameter.take(np.arange(shape[axis]) // how["block"], axis)
    return parameter.reshape([-1 if i == axis else 1 for i in range(len(shape))])


def quantize(x: np.ndarray, scale: np.ndarray, zero: object, dtype: str, how: dict) -> np.ndarray:
    wide, info = computed(x, scale), limits(dtype)
    quotient = x.astype(wide) / spread(scale, x.shape, how).astype(wide)
    if dtype in FLOAT8S:
        y = quotient if zero is None else quotient + spread(zero, x.shape, how).astype(wide)
        y = y if how["overflows"] else np.clip(y, float(info.min), float(info.max))
        return rounded(np.asarray(y, np.float64), dtype)
    y = np.nan_to_num(np.rint(quotient).astype(np.float64)) + spread(zero, x.shape, how)
    return np.asarray(np.clip(y, int(info.min), int(info.max))).astype("i8").astype(STORAGE[dtype])


def dequantize(q: np.ndarray, scale: np.ndarray, zero: object, how: dict) -> np.ndarray:
    steps = (q.astype(np.float64) - spread(zero, q.shape, how)).astype(computed(scale))
    return np.asarray(steps * spread(scale, q.shape, how).astype(steps.dtype)).astype(scale.dtype)


def quantize_dynamic(x: np.ndarray) -> list[np.ndarray]:
    x = x.astype(wide := computed(x))
    least, most = x.min(initial=0), x.max(initial=0)
    scale = np.asarray((most - least) / wide(255) or wide(1))
    zero = np.asarray(np.clip(np.rint(-least / scale), 0, 255)).astype(np.uint8)
    return [quantize(x, scale, zero, "uint8", {}), scale, zero]


def centered(q: np.ndarray, zero: np.ndarray | None) -> np.ndarray:
    return q.astype(np.int64) - (0 if zero is None else zero.astype(np.int64))


def integer_matmul(a: np.ndarray, a_zero: object, b: np.ndarray, b_zero: object) -> np.ndarray:
    return np.asarray(centered(a, a_zero) @ centered(b, b_zero)).astype(np.int32)


def integer_conv(x: np.ndarray, x_zero: object, w: np.ndarray, w_zero: object, options: object):
    w = centered(w.T, w_zero).T
    return windows.conv(centered(x, x_zero), w, None, options).astype(np.int32)


def unpacked(packed: np.ndarray, bits: int) -> np.ndarray:
    each = np.unpackbits(packed, -1, bitorder="little")
    each = each.reshape(*packed.shape[:-1], packed.shape[-1] * 8 // bits, bits)
    return each @ 2.0 ** np.arange(bits)


def weights_of(depth: int, packed: np.ndarray, scales: np.ndarray, zero: object, bits: int):
    if zero is None:
        zero = np.full(scales.shape, 2 ** (bits - 1))
    elif zero.dtype == np.uint8:
        zero = unpacked(zero, bits)[:, : scales.shape[1]]
    weights = (unpacked(packed, bits) - widened(zero)[..., None]) * widened(scales)[..., None]
    return weights.reshape(len(packed), math.prod(weights.shape[1:]))[:, :depth]


# ---- Arguments ----


def codes(g: Draw, shape: tuple, dtype: str) -> np.ndarray:
    if dtype in FLOAT8S:
        return np.asarray(g.rng.integers(0, 256, shape, np.uint8)).view(STORAGE[dtype])
    return np.asarray(g.x(shape, dtype))


def parameters(g: Draw, shape: tuple, floats: str) -> tuple:
    """A scale, a zero point of the draw's dtype, and how they go with values of this shape."""
    how, own = {"axis": 0, "block": 0, "overflows": g.integer(0, 1)}, g.pick((), (1,))
    if shape and g.integer(0, 3):
        how |= {"axis": g.integer(-len(shape), len(shape) - 1), "block": g.pick(0, 0, 1, 2, 3, 32)}
        own = list(shape)
        own[how["axis"]] = -(-shape[how["axis"]] // (how["block"] or 1))
        own = tuple(own) if how["block"] else (shape[how["axis"]],)
    scale = 2.0 ** g.rng.integers(-9, 2, own) * g.pick(1, -1, g.rng.uniform(1, 2, own))
    zero = g.maybe(codes(g, g.pick(own, own, ()), g.dtype))
    return rounded(np.asarray(scale), floats), zero, how


def draw_quantize(g: Draw) -> tuple:
    floats = g.pick(*FLOATS, "float32")
    x = g.x(shape := g.shape(), g.pick(floats, floats, floats if g.dtype == "qint32" else "int32"))
    if x.dtype != np.int32 and g.flag():  # many ties
        x = rounded(np.rint(widened(x) * 16) / 16, floats)
    scale, zero, how = parameters(g, shape, floats)
    return np.asarray(x), scale, zero, g.dtype, how


def draw_dequantize(g: Draw) -> tuple:
    return codes(g, shape := g.shape(), g.dtype), *parameters(g, shape, g.pick(*FLOATS))


def draw_integer_matmul(g: Draw) -> tuple:
    *batch, m, k, n = g.shape(3, 5)
    k = k * g.pick(1, 1, 90, 1300) if g.form == "small" else k
    a = g.x(g.pick((k,), *[(*g.within(tuple(batch)), m, k)] * 4))
    b = g.x(g.pick((k,), *[(*g.within(tuple(batch)), k, n)] * 4), other := g.pick(*SMALL[:4]))
    a_zero = g.x(g.within((*a.shape[:-1], 1)))
    b_zero = g.x(g.within((*b.shape[:-2], 1, n) if b.ndim > 1 else ()), other)
    return a, g.maybe(np.asarray(a_zero)), b, g.maybe(np.asarray(b_zero))


def draw_integer_conv(g: Draw) -> tuple:
    x, w, _, options = windows.draw_conv(g)
    more = g.pick(1, 1, 40) if g.form == "small" else 1
    x = g.x((len(x), x.shape[1] * more, *x.shape[2:]))
    w = g.x((len(w), w.shape[1] * more, *w.shape[2:]), other := g.pick(*SMALL[:4]))
    w_zero = np.asarray(g.x(g.pick((), (1,), w.shape[:1]), other))
    return x, g.maybe(np.asarray(g.x(g.pick((), (1,))))), w, g.maybe(w_zero), options


def draw_block_matmul(g: Draw) -> tuple:
    *batch, k, n = g.shape(2, 4)
    bits, size = g.pick(2, 4, 4, 8), g.pick(1, 3, 16)
    k = k * g.pick(1, 8, 32) if g.form == "small" else k
    blocks = -(-k * bits // (8 * size))
    packed_zero = g.rng.integers(0, 256, (n, -(-blocks * bits // 8)), np.uint8)
    packed = g.rng.integers(0, 256, (n, blocks, size), np.uint8)
    zero = g.pick(None, packed_zero, g.x((n, blocks)))
    return g.x((*batch, k)), packed, g.x((n, blocks)), zero, bits


# For each op: how to draw its arguments, and the dtypes of the draw.
DRAWS = {
    "quantize": (draw_quantize, CODES),
    "dequantize": (draw_dequantize, CODES),
    "quantize_dynamic": (lambda g: (np.asarray(g.array()),), FLOATS),
    "integer_matmul": (draw_integer_matmul, SMALL),
    "integer_conv": (draw_integer_conv, SMALL),
    "block_matmul": (draw_block_matmul, FLOATS),
}
EXACT = {
    f.__name__: f for f in (quantize, dequantize, quantize_dynamic, integer_matmul, integer_conv)
}


def call(s: Scope, g: Draw, op: str, arguments: tuple) -> list:
    return listed(s.call(op, *mapped(lambda x: g.put(s, x), arguments)))


# ---- Tests ----


@pytest.mark.parametrize(("op", "dtype"), [(op, d) for op in EXACT for d in DRAWS[op][1]])
def test_exact(s: Scope, seeds: Callable, op: str, dtype: str) -> None:
    for seed, form in seeds(FORMS * 2):
        g = Draw(seed, dtype, form, "wild" if op == "quantize" else "tame")
        arguments = DRAWS[op][0](g)
        results = zip(call(s, g, op, arguments), listed(EXACT[op](*arguments)), strict=True)
        for got, want in results:
            assert_same(got.read(), want)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize(
    ("a", "b"),
    [((2, 70001), (70001, 3)), ((9000, 300), (300, 5)), ((3, 1, 40, 600), (2, 600, 5000))],
)
def test_integer_sums_of_the_largest_terms(s: Scope, dtype: str, a: tuple, b: tuple) -> None:
    """They are odd, so a float32 that had grown too large would round. The first shape wraps."""
    rng, info = np.random.default_rng(1), np.iinfo(dtype)
    a, b = ((info.max - (rng.random(shape) < 0.01)).astype(dtype) for shape in (a, b))
    for zero in (np.array(info.min, dtype), None):
        wide = [centered(x, zero).astype(np.float64) for x in (a, b)]
        want = (wide[0] @ wide[1]).astype(np.int64).astype(np.int32)
        assert_same(s.integer_matmul(a, zero, b, zero).read(), want)


@pytest.mark.parametrize(
    ("x", "w", "options"),
    [
        ((2, 150, 9, 8), (3, 150, 3, 3), {"padding": (1, 1)}),
        ((1, 2, 12, 30), (4, 1, 23, 21), {"padding": (15, 3), "stride": (2, 1), "groups": 2}),
        ((1, 1, 1500), (1, 1, 701), {"dilation": (2,), "pad_after": (9,)}),
        ((1, 40, 150, 210), (40, 10, 3, 3), {"padding": (2, 1), "groups": 4}),
    ],
)
def test_convolutions_of_the_largest_terms(s: Scope, x: tuple, w: tuple, options: dict) -> None:
    """Their channels, their taps and their results are cut into parts."""
    rng, zero = np.random.default_rng(1), np.array(0, np.uint8)
    x, w = ((255 - 3 * (rng.random(shape) < 0.1)).astype(np.uint8) for shape in (x, w))
    arguments = x, zero, w, zero, options
    assert_same(s.integer_conv(*arguments).read(), integer_conv(*arguments))


def assert_product(got: np.ndarray, x: np.ndarray, weights: np.ndarray) -> None:
    want, sizes = widened(x) @ weights, abs(widened(x)) @ abs(weights)
    assert (got.dtype, got.shape) == (x.dtype, want.shape)
    info = limits(x.dtype.name)
    room = 16 * np.finfo(computed(x)).eps * sizes + float(info.eps) * (abs(want) + float(info.tiny))
    assert np.all(abs(widened(got) - want) <= room)


def check_block_matmul(s: Scope, g: Draw, x: np.ndarray, *rest: object) -> None:
    """With its gradient, and the gradient of that."""
    weights = weights_of(x.shape[-1], *rest)
    watched = s.watch(g.put(s, x))
    y = s.block_matmul(watched, *mapped(lambda a: g.put(s, a), rest))
    assert_product(y.read(), x, weights.T)
    upstream = s.watch(outer := g.x(y.shape))
    (slope,) = s.grad(s.multiply(y, upstream), [watched])
    assert_product(slope.read(), outer, weights)
    assert_product(s.grad(s.multiply(slope, x), [upstream])[0].read(), x, weights.T)


@pytest.mark.parametrize("dtype", FLOATS)
def test_block_matmul(s: Scope, seeds: Callable, dtype: str) -> None:
    for seed, form in seeds(FORMS * 3):
        g = Draw(seed, dtype, form)
        check_block_matmul(s, g, *draw_block_matmul(g))


def test_block_matmul_in_tiles(s: Scope) -> None:
    g = Draw(1, "float32")
    packed, zero = (
        g.rng.integers(0, 256, shape, np.uint8) for shape in ((1100, 75, 16), (1100, 38))
    )
    check_block_matmul(s, g, g.x((3, 2390)), packed, g.x((1100, 75)), zero, 4)


def test_the_gradient_of_a_scale(s: Scope, seeds: Callable) -> None:
    for seed, form in seeds(["small"] * 12):
        g = Draw(seed, "int8", form)
        q = codes(g, g.shape(), "int8")
        scale, zero, how = parameters(g, q.shape, "float64")
        watched, direction = s.watch(scale), np.asarray(g.rng.normal(size=scale.shape))
        slope = s.grad(s.dequantize(q, watched, zero, how), [watched])[0].read()
        assert (slope * direction).sum() == pytest.approx(dequantize(q, direction, zero, how).sum())


@pytest.mark.parametrize("op", DRAWS)
def test_spoiled_arguments(s: Scope, seeds: Callable, op: str) -> None:
    draw, dtypes = DRAWS[op]
    for seed, form in seeds(["least", "empty", "small"] * 60):
        g = Draw(seed, dtypes[seed % len(dtypes)], form)
        arguments = list(draw(g))
        i = g.integer(0, len(arguments) - 1)
        if isinstance(arguments[i], dict) and "block" in arguments[i]:
            arguments[i] |= {g.pick("axis", "block"): g.pick(*EXTREMES)}
        else:
            arguments[i] = spoiled(g, s, arguments[i])
        try:
            for y in listed(s.call(op, *mapped(lambda x, g=g: s.put(x, g.dtype), arguments))):
                if math.prod(y.shape) < 1 << 20:
                    y.eval()
        except RillError as error:
            if error.status != STATUS["err_memory"]:
                assert re.search(rf"\b{op}\b", str(error)), (str(error), arguments)
