"""The Fourier transforms, against NumPy's own."""

import itertools
from collections.abc import Callable

import numpy as np
import pytest
from binding import STORAGE, Scope, Tensor
from draws import Draw
from numerics import assert_same
from table import COMPLEXES, FLOATS

ALONG_ONE = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
ALONG_SEVERAL = ["fftn", "ifftn", "rfftn", "irfftn"]
FROM_REALS, TO_REALS = {"rfft", "ihfft", "rfftn"}, {"irfft", "hfft", "irfftn"}
NORMS = ["backward", "ortho", "forward"]

each = pytest.mark.parametrize


def pairs(ops: list[str], dtypes: list[str]) -> list[tuple[str, str]]:
    return [(op, d) for op in ops for d in dtypes if not (op in FROM_REALS and d in COMPLEXES)]


def noise(rng: np.random.Generator, shape: tuple, dtype: str) -> np.ndarray:
    x = rng.standard_normal(shape)
    return (x + 1j * rng.standard_normal(shape) if dtype in COMPLEXES else x).astype(STORAGE[dtype])


def widest(x: np.ndarray) -> np.ndarray:
    return (
        x.astype(np.clongdouble) if x.dtype.kind == "c" else x.astype(float).astype(np.longdouble)
    )


def result_dtype(op: str, dtype: str) -> str:
    real = {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)
    return real if op in TO_REALS else "complex128" if real == "float64" else "complex64"


def assert_near(y: Tensor, want: np.ndarray, dtype: str) -> None:
    """Each term's error goes with the largest. A narrow float is rounded only once."""
    assert (y.dtype, y.shape) == (dtype, want.shape)
    eps = {"float16": 2**-10, "bfloat16": 2**-7}.get(dtype) or 8 * np.finfo(dtype).eps
    assert np.all(abs(widest(y.read()) - want) <= eps * abs(want).max(initial=0))


# ---- What each op means ----


@each("op, dtype", pairs(ALONG_ONE, [*FLOATS, *COMPLEXES]))
def test_along_one_axis(s: Scope, seeds: Callable, op: str, dtype: str) -> None:
    shapes = [(12,), (2, 7, 3), (5, 1, 2), (0, 6)]
    cases = [(shape, axis) for shape in shapes for axis in range(-1, len(shape)) if shape[axis]]
    for seed, ((shape, axis), n) in seeds(itertools.product(cases, [0, 1, 2, 5, 16])):
        g = Draw(seed, dtype, "small")
        x, norm = noise(g.rng, shape, dtype), g.pick(*NORMS)
        n = n or 3 * (op in TO_REALS and shape[axis] == 1)
        y = s.call(op, g.put(s, x), n, axis, f"fft_{norm}")
        want = getattr(np.fft, op)(widest(x), n or None, axis, norm)
        assert_near(y, want, result_dtype(op, dtype))


@each("op, dtype", pairs(ALONG_SEVERAL, ["float16", "float32", "float64", *COMPLEXES]))
def test_along_several_axes(s: Scope, seeds: Callable, op: str, dtype: str) -> None:
    cases = [
        (None, ()),
        (None, (2, 9, 4)),
        ((2, 0), ()),
        ((-1, 1), (8, 3)),
        ((0, 2), (1, 7)),
        ((1,), (1,)),
    ]
    for seed, ((axes, lengths), norm) in seeds(itertools.product(cases, NORMS)):
        g = Draw(seed, dtype, "small")
        x = noise(g.rng, (4, 5, 6), dtype)
        y = s.call(op, g.put(s, x), lengths, axes, f"fft_{norm}")
        want = getattr(np.fft, op)(widest(x), lengths or None, axes or (0, 1, 2), norm)
        assert_near(y, want, result_dtype(op, dtype))


@each("dtype", FLOATS)
@each("op", ["fftfreq", "rfftfreq"])
def test_frequencies(s: Scope, op: str, dtype: str) -> None:
    for n, spacing in itertools.product([1, 2, 7, 400], [1, 1 / 16000, -0.3]):
        want = getattr(np.fft, op)(n, spacing).astype(STORAGE[dtype])
        assert_same(s.call(op, dtype, n, spacing).read(), want)


@each("op", ["fftshift", "ifftshift"])
def test_shifts(s: Scope, op: str) -> None:
    for shape, axes in itertools.product([(4, 5, 1), (3, 0, 2)], [None, (1,), (-1, 0)]):
        x = np.arange(np.prod(shape)).reshape(shape)
        assert_same(s.call(op, x, axes).read(), getattr(np.fft, op)(x, axes))


# ---- Accuracy ----

LENGTHS = {
    "smooth": [16, 60, 400, 1024, 4410, 6561, 48000],
    "odd": [15, 121, 1001, 3599, 15625],
    "prime": [17, 61, 67, 127, 257, 1009, 4099, 65537],
    "of_a_prime": [2 * 103, 3 * 71, 64 * 127, 67 * 67, 256 * 191],
    "huge": [1 << 19, 200_003],
}


def distance(got: np.ndarray, want: np.ndarray) -> float:
    return float(np.sqrt(np.sum(abs(got - want) ** 2)))


@each("family", LENGTHS)
@each("dtype", ["float32", "float64"])
@each("op", ["fft", "ifft", "rfft", "irfft"])
def test_the_error_is_within_twice_numpys(
    s: Scope, seeds: Callable, op: str, dtype: str, family: str
) -> None:
    """With the norm "ortho". Given a scale of 1, NumPy computes float32s as float64s."""
    wide = np.longdouble if dtype == "float64" else np.float64
    if np.finfo(wide).eps >= np.finfo(dtype).eps:
        pytest.skip("long doubles are no more precise than doubles here")
    for seed, n in seeds(LENGTHS[family]):
        shape = max(8000 // n, 1), n // 2 + 1 if op in TO_REALS else n
        given = dtype if op in FROM_REALS else result_dtype("fft", dtype)
        x, numpys = noise(np.random.default_rng(seed), shape, given), getattr(np.fft, op)
        want = numpys(x.astype(np.result_type(x, wide)), n, norm="ortho")
        ours = distance(s.call(op, x, n, -1, "fft_ortho").read(), want)
        assert ours <= 2 * distance(numpys(x, n, norm="ortho"), want), n


@each("dtype", ["float32", "float64"])
@each("op", ["fft", "ifft", "rfft", "irfft"])
def test_values_at_the_ends_of_the_range(s: Scope, op: str, dtype: str) -> None:
    """The limits of docs/accuracy.md, on noise, a constant, two chirps and an impulse."""
    info, given = np.finfo(dtype), dtype if op in FROM_REALS else result_dtype("fft", dtype)
    for n, norm in itertools.product([1, 2, 15, 400, 1024, 263, 526, 4099], NORMS):
        j, random = np.arange(n), np.random.default_rng(n).uniform(0, 2 * np.pi, n)
        angles = np.stack([random, 0 * j, np.pi * j * j / n, -np.pi * j * j / n])
        x = np.vstack([np.exp(1j * angles), j == n // 3])
        x = (x.real if op in FROM_REALS else x).astype(given)
        want = getattr(np.fft, op)(widest(x), n, 1, norm)
        for size in info.max / (8 * n), info.smallest_normal * 8 * n:
            got = widest(s.call(op, x * size, n, 1, f"fft_{norm}").read()) / size
            for row, exact in zip(got, want, strict=True):
                assert distance(row, exact) <= 8 * info.eps * np.linalg.norm(exact), (n, size)


@each("n", [30, 67, 1024, 4099, 10_000])
@each("op", ["fft", "rfft", "irfft"])
def test_the_layout_changes_no_bits(s: Scope, op: str, n: int) -> None:
    x = noise(np.random.default_rng(n), (19, n), "float32" if op in FROM_REALS else "complex64")
    want = s.call(op, x, n, 1, "fft_ortho").read()
    for stored in x, np.asfortranarray(x):
        t = s.put(x) if stored is x else s.matrix_transpose(stored.T)
        assert_same(s.call(op, t, n, 1, "fft_ortho").read(), want)
        assert_same(s.call(op, s.negative(s.negative(t)), n, 1, "fft_ortho").read(), want)


@each("n", [8, 15, 67, 5000])
@each("op", ["fft", "rfft", "irfft"])
def test_a_nan_stays_in_its_own_transform(s: Scope, op: str, n: int) -> None:
    x = noise(np.random.default_rng(n), (5, n), "float32")
    want = s.call(op, x, n, 1, "fft_backward").read()
    x[2, 0] = np.nan
    got = s.call(op, x, n, 1, "fft_backward").read()
    assert np.isnan(got[2]).all()
    assert_same(np.delete(got, 2, 0), np.delete(want, 2, 0))


# ---- Gradients ----


def cubic(s: Scope, y: Tensor, seed: int) -> Tensor:
    """A real loss, which weighs each part of each term differently."""
    parts = s.stack([s.real(y), s.imag(y)], 0) if y.dtype in COMPLEXES else y
    weights = np.random.default_rng(seed).standard_normal(parts.shape)
    return s.sum(s.multiply(s.multiply(s.square(parts), parts), weights), None, False)


def differences(loss: Callable, x: np.ndarray) -> np.ndarray:
    """PyTorch's gradient: by the real part, plus i times that by the imaginary part."""
    step, gradient = 1e-5, np.zeros_like(x)
    for at, unit in itertools.product(np.ndindex(x.shape), (1, 1j)[: 1 + (x.dtype.kind == "c")]):
        change = np.zeros_like(x)
        change[at] = step * unit
        gradient[at] += unit * (loss(x + change) - loss(x - change)) / (2 * step)
    return gradient


@each("order", [1, 2])
@each("op, dtype", pairs(ALONG_ONE + ALONG_SEVERAL, ["float64", "complex128"]))
def test_gradients(s: Scope, seeds: Callable, op: str, dtype: str, order: int) -> None:
    def loss(t: Tensor, arguments: tuple, seed: int, order: int) -> Tensor:
        if order == 1:
            return cubic(s, s.call(op, t, *arguments), seed)
        return cubic(s, s.grad(loss(t, arguments, seed, order - 1), [t])[0], seed + 1)

    for seed, (n, axis) in seeds([(0, 1), (1, 1), (2, 0), (3, 1), (6, 0), (7, 1)]):
        g = Draw(seed, dtype, "small")
        x, norm = noise(g.rng, (3, 4), dtype), f"fft_{g.pick(*NORMS)}"
        arguments = (n, axis, norm) if op in ALONG_ONE else ((2, n), (1 - axis, axis), norm)
        t = s.watch(g.put(s, x))
        got = s.grad(loss(t, arguments, seed, order), [t])[0].read()
        want = differences(lambda x: loss(s.watch(x), arguments, seed, order).read(), x)  # noqa: B023
        assert got.dtype == x.dtype
        assert np.all(abs(got - want) <= 1e-6 * abs(want).max())
