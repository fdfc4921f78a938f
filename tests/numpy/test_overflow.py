"""Sums of products that fit their dtype, though their terms or partial sums do not. The references
are long doubles, which have the range."""

from collections.abc import Callable

import numpy as np
import pytest
from binding import Scope
from draws import joined
from numerics import limits, require, rounded, widened
from table import COMPLEXES
from test_extremes import BLOCKS, WIDE, Array

WIDEST = ["float32", "float64", *COMPLEXES]


def cancelling(dtype: str, shape: tuple, seed: int) -> tuple[Array, Array]:
    """Factors along axis 1. Only some of their sums of products overflow, or would on the way."""
    rng, half = np.random.default_rng(seed), (shape[0], shape[1] // 2, shape[2])

    def part(size: float) -> Array:
        x = rng.uniform(0.5, 1, half) * rng.choice([1, size], (shape[0], 1, shape[2]))
        return np.concat([x, x * rng.uniform(1 - 1e-3, 1, half)], 1)

    size = float(limits(dtype).max) ** 0.5 * 4
    signs = np.where(np.arange(2 * half[1]) < half[1], 1, -1)[:, None]
    if dtype in COMPLEXES:
        return joined(part(size), part(1), dtype) * signs.astype(dtype), joined(
            part(size), part(size), dtype
        )
    return rounded(part(size) * signs, dtype), rounded(part(size), dtype)


def assert_sum_near(got: Array, want: Array, sizes: Array) -> None:
    """The error goes with the sum of the terms' sizes."""
    most, eps = float(limits(got.dtype.name).max), float(limits(got.dtype.name).eps)
    for part in (np.real, np.imag) if got.dtype.kind == "c" else (np.real,):
        mine, true, bound = widened(part(got), WIDE), part(want), sizes * 64 * eps
        good = abs(mine - true) <= bound + abs(true) * eps
        require(good | (abs(true) + bound > most) & (mine * true == np.inf), mine, true)


@pytest.mark.parametrize("dtype", WIDEST)
def test_matmul(s: Scope, seeds: Callable, dtype: str) -> None:
    shapes = [(5, 1, 6, 1), (1, 3, 3000, 2), (2, 37, 40, 70), (1, 130, 1100, 120), (1, 2, 70000, 2)]
    for seed, (count, m, k, n) in seeds(shapes):
        a = cancelling(dtype, (count, k, m), seed)[0].transpose(0, 2, 1)
        b = cancelling(dtype, (count, k, n), seed + 1)[1]
        got = s.negative(s.matmul(a if seed % 2 else a.copy(), b)).read()
        a, b = widened(a[:, ::7], WIDE), widened(b, WIDE)
        assert_sum_near(got[:, ::7], -a @ b, abs(a) @ abs(b))


@pytest.mark.parametrize("dtype", WIDEST)
def test_vecdot(s: Scope, seeds: Callable, dtype: str) -> None:
    for seed, shape in seeds(BLOCKS):
        a, b = cancelling(dtype, shape, seed)
        terms = widened(a, WIDE).conj() * widened(b, WIDE)
        assert_sum_near(s.vecdot(s.negative(a), b, 1).read(), -terms.sum(1), abs(terms).sum(1))


@pytest.mark.parametrize("dtype", WIDEST)
def test_scatter_add(s: Scope, seeds: Callable, dtype: str) -> None:
    for seed, shape in seeds([*BLOCKS[:2], *BLOCKS[3:]]):
        rng = np.random.default_rng(seed)
        scale = np.array(float(limits(dtype).max) ** 0.5 / 5, dtype)
        terms = cancelling(dtype, shape, seed)[0] * scale
        places = np.tile(rng.integers(0, 3, shape[1] // 2), 2)
        x = terms[:, rng.integers(0, len(places), 4)] / np.array(2, dtype)
        want, sizes = widened(x, WIDE), abs(widened(x, WIDE))
        np.add.at(want, (slice(None), places), widened(terms, WIDE))
        np.add.at(sizes, (slice(None), places), abs(widened(terms, WIDE)))
        assert_sum_near(s.scatter_add(x, places, terms, 1).read(), want, sizes)
