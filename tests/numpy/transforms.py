"""Arguments and models for the Fourier transforms. NumPy's compute in long doubles too."""

import functools
from collections.abc import Callable

import numpy as np
from draws import Draw, Shape

ALONG_ONE = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
ALONG_SEVERAL = ["fftn", "ifftn", "rfftn", "irfftn"]
FROM_HALF = {"irfft", "hfft", "irfftn"}  # a spectrum of one term gives these no length


def length(g: Draw, size: int, least: int) -> int:
    """0 stands for the length that the axis gives."""
    return g.pick(*(0, 0) * (size >= least), g.integer(1, size + 3))


def norm(g: Draw) -> str:
    return g.pick("fft_backward", "fft_ortho", "fft_forward")


def draw_along_one(op: str, g: Draw) -> tuple:
    x = g.array(1)
    axis = g.axis(x)
    return x, length(g, x.shape[axis], 1 + (op in FROM_HALF)), axis, norm(g)


def draw_along_several(op: str, g: Draw) -> tuple:
    x = g.array(1)
    axes = g.axes(x, g.integer(1, x.ndim))
    lengths = [length(g, x.shape[axis], 1 + (op in FROM_HALF)) for axis in axes]
    return x, tuple(lengths) if any(lengths) else (), axes, norm(g)


def along_several(op: str, x: np.ndarray, lengths: Shape, axes: Shape, scaling: str) -> np.ndarray:
    given = [x.shape[axis] for axis in axes]
    given[-1] = 2 * given[-1] - 2 if op in FROM_HALF else given[-1]
    lengths = [n or size for n, size in zip(lengths or given, given, strict=True)]
    return getattr(np.fft, op)(padded(x, axes), lengths, axes, scaling.removeprefix("fft_"))


def along_one(op: str, x: np.ndarray, n: int, axis: int, scaling: str) -> np.ndarray:
    return getattr(np.fft, op)(padded(x, (axis,)), n or None, axis, scaling.removeprefix("fft_"))


def padded(x: np.ndarray, axes: Shape) -> np.ndarray:
    """NumPy does not transform an empty axis."""
    axes = [axis % x.ndim for axis in axes]
    return np.pad(x, [(0, int(i in axes and size == 0)) for i, size in enumerate(x.shape)])


def largest_term(model: Callable) -> Callable:
    """The error of every term goes with that."""
    return lambda *arguments: np.abs(model(*arguments)).max(initial=0) + 1


def rows() -> dict[str, tuple[Callable, Callable]]:
    """The draw and the model of each."""
    return {
        op: (functools.partial(draw, op), functools.partial(model, op))
        for ops, draw, model in [
            (ALONG_ONE, draw_along_one, along_one),
            (ALONG_SEVERAL, draw_along_several, along_several),
        ]
        for op in ops
    }


def draw_frequencies(g: Draw) -> tuple:
    return g.dtype, max((1, *g.shape())), g.pick(1.0, 0.25, 1 / 300, -3.0)


def shifted(x: np.ndarray, axes: Shape | None, direction: int) -> np.ndarray:
    shift = np.fft.fftshift if direction > 0 else np.fft.ifftshift
    return x if axes == () or x.ndim == 0 else shift(x, axes)
