"""Random numbers: known answers, a model of the stream, and their distributions."""

import math
from collections.abc import Callable

import numpy as np
import pytest
from binding import RillError, Scope, c_type
from draws import Draw
from numerics import assert_close, assert_same, limits, rounded, widened
from table import DTYPES, FLOATS, INTEGERS, OPS

Stream = c_type("rill_random")
N = 200_000


def threefry(key: int, counters: np.ndarray) -> np.ndarray:
    keys = [key & 0xFFFFFFFF, key >> 32]
    keys = np.uint32([*keys, keys[0] ^ keys[1] ^ 0x1BD11BDA])
    x, y = counters.astype(np.uint32) + keys[0], (counters >> 32).astype(np.uint32) + keys[1]
    for block in range(1, 6):
        for turn in (13, 15, 26, 6) if block % 2 else (17, 29, 16, 24):
            x = x + y
            y = (y << turn | y >> 32 - turn) ^ x
        x, y = x + keys[block % 3], y + keys[(block + 1) % 3] + block
    return y.astype(np.uint64) << 32 | x


def bits(stream: Stream, shape: tuple) -> np.ndarray:
    counters = np.arange(math.prod(shape), dtype=np.uint64) + np.uint64(stream.counter)
    stream.counter += counters.size
    return threefry(stream.seed, counters).reshape(shape)


def fraction(drawn: np.ndarray, digits: int) -> np.ndarray:
    return np.asarray(drawn >> 64 - digits).astype(np.longdouble) / 2**digits


def normal(stream: Stream, dtype: str, shape: tuple) -> np.ndarray:
    first = bits(stream, shape)
    if dtype == "float64":
        radius, angle = fraction(first, 53) + 2**-53, fraction(bits(stream, shape), 53)
    else:
        radius, angle = (fraction(first, 40).astype("f") + 2**-40), fraction(first << 40, 24)
    return np.sqrt(-2 * np.log(radius.astype(np.longdouble))) * np.cos(2 * np.pi * angle)


def integers(stream: Stream, _: str, shape: tuple, low: int, high: int) -> np.ndarray:
    size = high - low
    lower = bits(Stream(stream.seed ^ 2**64 - 1, stream.counter), shape)
    upper = bits(stream, shape)
    if size <= 2**32 or size.bit_count() == 1:
        return upper % size + low % 2**64
    pairs = zip(upper.flat, lower.flat, strict=True)
    scaled = [(int(a) << 64 | int(b)) * size >> 128 for a, b in pairs]
    return np.array(scaled, np.uint64).reshape(shape) + low % 2**64


def bounds(g: Draw) -> tuple[int, int]:
    low, high = int(limits(g.dtype).min), min(int(limits(g.dtype).max) + 1, 2**63 - 1)
    return g.pick((low, high), (low, low + 3), (high - 1, high), (3, 100))


# The dtypes that each op makes, its arguments after the stream, and its model.
MODELS = {
    "random_bits": (["uint64"], lambda g: (g.shape(),), bits),
    "random_uniform": (
        FLOATS,
        lambda g: (g.dtype, g.shape()),
        lambda stream, d, shape: fraction(bits(stream, shape), limits(d).nmant + 1),
    ),
    "random_normal": (FLOATS, lambda g: (g.dtype, g.shape()), normal),
    "random_integers": (
        INTEGERS,
        lambda g: (g.dtype, g.shape(), *bounds(g)),
        integers,
    ),
    "random_permutation": (
        ["int64"],
        lambda g: g.shape(1, 1),
        lambda stream, n: np.argsort(bits(stream, (n,)), stable=True),
    ),
}
# The op on a stream that each op on a key agrees with, and the counter that it starts from.
KEYED = {f"key_{name}": (f"random_{name}", 0) for name in ("bits", "uniform", "normal", "integers")}
KEYED["key_split"] = ("random_bits", 2**63)


def dropout(x: np.ndarray, key: np.ndarray, rate: float) -> np.ndarray:
    stays = fraction(bits(Stream(key.item(), 0), x.shape), 24) >= np.float32(rate)
    return np.where(stays, x / (1 - rate or 1), 0).astype(x.dtype)


# From the known-answer tests of Random123, with word 0 as the low half.
@pytest.mark.parametrize(
    ("counter", "key", "answer"),
    [
        (0, 0, 0x99BA4EFE_6B200159),
        (2**64 - 1, 2**64 - 1, 0xBB002BE7_1CB996FC),
        (0x85A308D3_243F6A88, 0x03707344_13198A2E, 0x483DF7A0_C4923A9C),
    ],
)
def test_known_answers(s: Scope, counter: int, key: int, answer: int) -> None:
    assert s.random_bits(Stream(key, counter), ()).read() == answer
    assert bits(Stream(key, counter), ()) == answer


@pytest.mark.parametrize(("op", "dtype"), [(op, d) for op in MODELS for d in MODELS[op][0]])
def test_stream(s: Scope, seeds: Callable, op: str, dtype: str) -> None:
    _, draw, model = MODELS[op]
    for seed, form in seeds(["least", "empty", "small", "small", "small", "long", "huge"]):
        g = Draw(seed, dtype, form)
        start = seed * 0x9E3779B1, g.pick(0, 2**32 - 5, 2**63 - 5, 2**64 - 5)
        mine, theirs, arguments = Stream(*start), Stream(*start), draw(g)
        got, want = s.call(op, mine, *arguments).read(), np.asarray(model(theirs, *arguments))
        assert mine.counter == theirs.counter
        if op == "random_normal":
            assert got.dtype.name == dtype
            assert_close(got, want, 16, scale=4.0)  # the angle's rounding, times the radius
        else:
            assert_same(got, rounded(want, dtype))


@pytest.mark.parametrize(
    ("op", "dtype"), [(op, d) for op in KEYED for d in MODELS[KEYED[op][0]][0]]
)
def test_key(s: Scope, seeds: Callable, op: str, dtype: str) -> None:
    same, counter = KEYED[op]
    for seed, form in seeds(["least", "empty", "small", "small", "long", "huge"]):
        g = Draw(seed, dtype, form)
        key = np.full(g.pick((), (1,), (1, 1)), seed * 0x9E3779B1, np.uint64)
        arguments = (g.shape(1, 1),) if op == "key_split" else MODELS[same][1](g)
        got = s.call(op, g.put(s, key), *(arguments[0] if op == "key_split" else arguments))
        assert_same(got.read(), s.call(same, Stream(key.item(), counter), *arguments).read())


def test_split_keys_are_independent(s: Scope) -> None:
    parent = np.array(0, np.uint64)
    keys = [parent, *s.unstack(s.key_split(parent, 4), 0, 4)]
    draws = [s.key_uniform(key, "float64", (N,)).read() - 0.5 for key in keys]
    for i, mine in enumerate(draws):
        for other in draws[:i]:
            assert_mean(mine * other, 0)
    assert not set(s.key_split(parent, 999).read()) & set(s.key_bits(parent, (999,)).read())


@pytest.mark.parametrize("op", ["random_uniform", "random_normal", "random_integers"])
def test_other_dtypes_are_refused(s: Scope, op: str) -> None:
    for dtype in set(DTYPES) - set(OPS[op].dtypes):
        with pytest.raises(RillError, match=rf"^{op}: .*\b{dtype}\b"):
            s.call(op, Stream(1), dtype, (2,), *(0, 1) * (op == "random_integers")).eval()


def assert_mean(samples: np.ndarray, mean: float) -> None:
    assert abs(samples.mean() - mean) < 5 * samples.std() / samples.size**0.5


@pytest.mark.parametrize("dtype", FLOATS)
def test_moments(s: Scope, dtype: str) -> None:
    stream = Stream(7)
    u = widened(s.random_uniform(stream, dtype, (N,)).read())
    z = widened(s.random_normal(stream, dtype, (N,)).read())
    assert 0 <= u.min() < 1e-3 and 0.99 < u.max() < 1 and 4 < abs(z).max() < 7
    u += float(limits(dtype).eps) / 4 - 0.5  # to the middle of each step
    for samples, mean in [(u, 0), (u * u, 1 / 12), (u[1:] * u[:-1], 0), (u * z, 0)]:
        assert_mean(samples, mean)
    for samples, mean in [(z, 0), (z**2, 1), (z**3, 0), (z**4, 3), (z[1:] * z[:-1], 0)]:
        assert_mean(samples, mean)


def test_integers_and_permutations_are_even(s: Scope) -> None:
    stream = Stream(11)
    dice = s.random_integers(stream, "int8", (N,), -3, 4).read()
    assert set(dice.tolist()) == set(range(-3, 4))
    for face in range(-3, 4):
        assert_mean(dice == face, 1 / 7)
    order = s.random_permutation(stream, N).read()
    assert_same(np.sort(order), np.arange(N))
    assert_mean(np.diff(order) > 0, 0.5)
