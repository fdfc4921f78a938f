"""Seeded shapes, values and memory layouts."""

import functools
import math
from collections.abc import Callable

import numpy as np
from binding import STORAGE, Scope, Tensor
from numerics import limits, rounded
from table import COMPLEXES, DTYPES, INTEGERS, is_inexact, promoted

Shape = tuple[int, ...]
LONG, HUGE = (513, 1031, 2053), (65537, 70001, 131101)


def joined(real: np.ndarray, imaginary: np.ndarray, dtype: object) -> np.ndarray:
    z = np.empty(np.broadcast(real, imaginary).shape, dtype)
    z.real, z.imag = real, imaginary
    return z


@functools.cache
def specials(dtype: str) -> np.ndarray:
    if dtype == "bool":
        return np.array([False, True])
    if dtype in COMPLEXES:
        part = np.array([0, 1e-9, 0.5, 1, 2.5, np.inf])
        part = np.r_[part, -part, np.nan]
        return joined(part[:, None], part, dtype).ravel()
    info = limits(dtype)
    if is_inexact(dtype):
        tiny, eps = float(info.smallest_normal), float(info.eps)
        sizes = [
            0,
            tiny * eps,
            tiny,
            eps,
            0.1,
            0.5,
            1 - eps / 2,
            1,
            1 + eps,
            1.5,
            2,
            2.5,
            3,
            20,
            88.5,
        ]
        sizes = np.array([*sizes, 100, 709.5, 1 / eps + 1, float(info.max), np.inf])
        return rounded(np.r_[sizes, -sizes, np.nan], dtype)
    low, high = int(info.min), int(info.max)
    values = [
        low,
        low + 1,
        -7,
        -2,
        -1,
        0,
        1,
        2,
        3,
        7,
        info.bits - 1,
        info.bits,
        high // 2 + 1,
        high - 1,
        high,
    ]
    return np.array([v for v in values if low <= v <= high], STORAGE[dtype])


class Draw:
    """The choices for one case. `form` is "least" (the lowest rank), "empty", "small", "long" or
    "huge". Floats are "wild" (of any size, with special values), "spiked" (near 1, with a few
    special values), or "tame"."""

    def __init__(self, seed: int, dtype: str, form: str = "small", values: str = "tame") -> None:
        self.rng = np.random.default_rng(seed)
        self.dtype, self.form, self.values = dtype, form, values
        self.partner = dtype

    def mix_dtypes(self) -> None:
        """Let other() have any dtype that promotes to this one."""
        self.partner = self.pick(*(d for d in DTYPES if promoted(d, self.dtype) == self.dtype))

    def integer(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))

    def pick(self, *choices: object) -> object:
        return choices[self.integer(0, len(choices) - 1)]

    def flag(self) -> bool:
        return self.pick(False, True)

    def maybe(self, value: object) -> object:
        return self.pick(None, value, value)

    def shape(self, least: int = 0, most: int = 4, empty: bool = True) -> Shape:
        if self.form == "least":
            return (1,) * least
        rank = self.integer(max(least, 1), most)
        dims = [self.pick(1, 2, 3, 3, 4, 5, 7) for _ in range(rank)]
        if self.form == "empty" and empty:
            dims[self.integer(0, rank - 1)] = 0
        if self.form in ("long", "huge"):
            dims = [min(size, 3) for size in dims[1:]]
            size = self.pick(*LONG) if self.form == "long" else self.pick(*HUGE)
            size = size // math.prod(dims) + 1 if size * math.prod(dims) > 150_000 else size
            dims.insert(self.integer(0, rank - 1), size)
        return tuple(dims)

    def within(self, shape: Shape, keep: int = 0) -> Shape:
        """A shape that broadcasts to this one, and has its last `keep` axes."""
        cut = len(shape) - keep
        lead = shape[self.pick(0, 0, self.integer(0, cut)) : cut]
        return (*(self.pick(size, size, size, 1) for size in lead), *shape[cut:])

    def axis(self, x: np.ndarray, more: int = 0) -> int:
        return self.integer(-x.ndim - more, x.ndim + more - 1)

    def axes(self, x: np.ndarray, count: int | None = None) -> Shape:
        order = self.rng.permutation(x.ndim)[: self.integer(0, x.ndim) if count is None else count]
        return tuple(int(axis) - x.ndim * self.flag() for axis in order)

    def x(self, shape: Shape, dtype: str | None = None) -> np.ndarray:
        dtype = dtype or self.dtype
        rng, wild = self.rng, self.values == "wild"
        if dtype == "bool":
            return np.asarray(rng.random(shape) < self.pick(0.02, 0.5, 0.5, 0.98))
        if dtype in COMPLEXES:
            x = joined(*rng.normal(size=(2, *shape)), dtype)
        elif is_inexact(dtype):
            x = rng.normal(size=shape)
            x = rounded(
                x * 2.0 ** rng.choice([-12, -3, 0, 0, 0, 2, 5, 12], shape) if wild else x, dtype
            )
        else:
            low, high = int(limits(dtype).min), int(limits(dtype).max)
            if self.flag():
                low, high = max(low, -7), min(high, 7)
            x = rng.integers(low, high, shape, "i8" if low else "u8", endpoint=True)
            x = np.asarray(x).astype(STORAGE[dtype])
        if wild or not is_inexact(dtype):
            return np.where(rng.random(shape) < 0.2, rng.choice(specials(dtype), shape), x)
        if self.values == "spiked" and self.dtype not in COMPLEXES and x.size:
            for _ in range(self.integer(0, 2)):
                x.flat[self.integer(0, x.size - 1)] = self.pick(np.nan, np.inf, -np.inf, 0.0, -0.0)
        return x

    def array(self, least: int = 0, most: int = 4, empty: bool = True) -> np.ndarray:
        return self.x(self.shape(least, most, empty))

    def other(self, shape: Shape) -> np.ndarray:
        return self.x(shape, self.partner)

    def indices(self, shape: Shape, low: int, high: int) -> np.ndarray:
        """Of any integer dtype, within [low, high)."""
        dtype = "int64" if self.dtype.startswith("q") else self.pick(*INTEGERS)
        low, high = max(low, np.iinfo(dtype).min), min(high, np.iinfo(dtype).max)
        return np.asarray(self.rng.integers(low, max(high, low + 1), shape)).astype(dtype)

    def number(self) -> float:
        """One that the dtype takes as a double."""
        if is_inexact(self.dtype):
            return self.pick(0.1, -2.5, 0.0, -0.0, 3.0, *(np.inf, np.nan) * (self.values == "wild"))
        whole = specials(self.dtype).tolist()
        return float(self.pick(*(value for value in whole if abs(value) < 2**53)))

    def layout(self, x: np.ndarray) -> tuple[np.ndarray, Callable[[Scope, Tensor], Tensor]]:
        """Dense storage, and how to view it as `x`: transposed, reversed, strided or offset."""
        steps = []
        for axis in self.axes(x)[:2] if self.flag() else ():
            size, step, start = x.shape[axis], self.pick(-2, -1, 1, 1, 3), self.integer(0, 3)
            wider = list(x.shape)
            wider[axis] = start + size * abs(step) + 1
            first = start + size * abs(step) if step < 0 else start
            stored = np.resize(x[..., ::-1], wider) if x.size else np.zeros(wider, x.dtype)
            np.moveaxis(stored, axis, 0)[first : first + size * step : step] = np.moveaxis(
                x, axis, 0
            )
            x, steps = stored, [("slice", axis, first, first + size * step, step), *steps]
        if self.integer(0, 2) == 0:
            order = self.rng.permutation(x.ndim)
            x, steps = x.transpose(order), [("permute_dims", np.argsort(order).tolist()), *steps]
        return x, lambda s, t: functools.reduce(lambda t, v: s.call(v[0], t, *v[1:]), steps, t)

    def put(self, s: Scope, x: np.ndarray) -> Tensor:
        if 0 in x.strides and x.size > 1:
            stored = x[tuple(slice(None if stride else 1) for stride in x.strides)]
            return s.broadcast_to(self.put(s, stored.copy()), x.shape)
        stored, view = self.layout(x)
        return view(s, s.put(stored, self.dtype))


def mapped(change: Callable, arguments: tuple | list) -> list:
    """The arguments with each array changed, in lists too."""
    return [
        change(a) if isinstance(a, np.ndarray) else mapped(change, a) if isinstance(a, list) else a
        for a in arguments
    ]
