"""Convolution, pooling and resizing: models that visit one tap at a time, and their arguments."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from binding import ENUMS
from draws import Draw, Shape
from numerics import limits
from table import FLOATS

Array = np.ndarray
COORDINATES = list(ENUMS["rill_coordinates"])
ROUNDINGS = {
    "round_half_down": lambda x: math.ceil(x - Fraction(1, 2)),
    "round_half_up": lambda x: math.floor(x + Fraction(1, 2)),
    "round_down": math.floor,
    "round_up": math.ceil,
}


def setting(options: dict | None, key: str, i: int, usual: float = 0) -> float:
    return [*(options or {}).get(key, ()), 0, 0, 0][i] or usual


class Axis(NamedTuple):
    size: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def reach(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def count(self, length: int, ceil_mode: bool = False) -> int:
        steps = Fraction(length + self.before + self.after - self.reach, self.stride)
        if not ceil_mode:
            return math.floor(steps) + 1
        return math.ceil(steps) + (math.ceil(steps) * self.stride < length + self.before)


def axes_of(window: Shape, options: dict | None, pools: bool) -> list[Axis]:
    return [
        Axis(
            size,
            setting(options, "stride", i, size if pools else 1),
            setting(options, "dilation", i, 1),
            setting(options, "padding", i) + setting(options, "pad_before", i),
            setting(options, "padding", i) + setting(options, "pad_after", i),
        )
        for i, size in enumerate(window)
    ]


def taps(axes: list[Axis], counts: list[int]) -> Iterator[tuple[tuple, tuple]]:
    """The index of each tap in the weights, and of what it reads in the padded image."""
    for tap in np.ndindex(*(a.size for a in axes)):
        reads = (
            slice(t * a.dilation, t * a.dilation + n * a.stride, a.stride)
            for t, a, n in zip(tap, axes, counts, strict=True)
        )
        yield (..., *tap), (..., *reads)


def padded(x: Array, axes: list[Axis], fill: object) -> Array:
    widths = [(0, 0)] * (x.ndim - len(axes)) + [(a.before, a.after) for a in axes]
    return np.pad(x, widths, constant_values=np.array(fill, x.dtype))


def in_groups(x: Array, axis: int, options: dict | None) -> Array:
    groups = (options or {}).get("groups", 1)
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


def biased(y: Array, bias: Array | None) -> Array:
    y = y.reshape(y.shape[0], y.shape[1] * y.shape[2], *y.shape[3:])
    return y if bias is None else y + bias.reshape(len(bias), *[1] * (y.ndim - 2))


def conv(x: Array, weights: Array, bias: Array | None, options: dict | None) -> Array:
    axes = axes_of(weights.shape[2:], options, False)
    counts = [a.count(n) for a, n in zip(axes, x.shape[2:], strict=True)]
    x, weights = in_groups(padded(x, axes, 0), 1, options), in_groups(weights, 0, options)
    terms = (np.einsum("ngc...,goc->ngo...", x[at], weights[tap]) for tap, at in taps(axes, counts))
    return biased(sum(terms), bias)


def conv_transpose(x: Array, weights: Array, bias: Array | None, options: dict | None) -> Array:
    axes, counts = axes_of(weights.shape[2:], options, False), x.shape[2:]
    full = [
        (n - 1) * a.stride + a.reach + setting(options, "output_padding", i)
        for i, (a, n) in enumerate(zip(axes, counts, strict=True))
    ]
    x, weights = in_groups(x, 1, options), in_groups(weights, 0, options)
    y = np.zeros((*x.shape[:2], weights.shape[2], *full), np.result_type(x, weights))
    for tap, at in taps(axes, counts):
        y[at] += np.einsum("ngc...,gco->ngo...", x, weights[tap])
    kept = (slice(a.before, n - a.after) for a, n in zip(axes, full, strict=True))
    return biased(y[(..., *kept)], bias)


def pooled(x: Array, window: Shape, options: dict | None, fill: object, beyond: object) -> Array:
    """[taps, ..., windows], with `fill` for padding and `beyond` for what overhangs that."""
    axes, ceil_mode = axes_of(window, options, True), (options or {}).get("ceil_mode")
    counts = [a.count(n, ceil_mode) for a, n in zip(axes, x.shape[-len(axes) :], strict=True)]
    x = padded(padded(x, axes, fill), [a._replace(before=0, after=a.stride) for a in axes], beyond)
    return np.stack([x[at] for _, at in taps(axes, counts)])


def lowest(x: Array) -> object:
    return -np.inf if x.dtype.kind == "f" else limits(x.dtype.name).min


def max_pool(x: Array, window: Shape, options: dict | None) -> Array:
    return pooled(x, window, options, lowest(x), lowest(x)).max(0)


def argmax_pool(x: Array, window: Shape, options: dict | None) -> Array:
    image = x.shape[-len(window) :]
    places = np.broadcast_to(np.arange(math.prod(image)).reshape(image), x.shape)
    places = pooled(places, window, options, -1, -1)
    values = pooled(x, window, options, lowest(x), lowest(x))
    is_best = (places >= 0) & ((values == values.max(0)) | (values != values))
    return np.take_along_axis(places, is_best.argmax(0)[None], 0)[0]


def avg_pool(x: Array, window: Shape, options: dict | None) -> Array:
    counted = pooled(
        np.ones_like(x), window, options, not (options or {}).get("exclude_padding"), 0
    )
    return pooled(x, window, options, 0, 0).sum(0) / counted.sum(0)


def positions(old: int, new: int, options: dict, i: int) -> list[Fraction]:
    """The formulas of ONNX's Resize, with no rounding."""
    scale, half = Fraction(setting(options, "scale", i, Fraction(new, old))), Fraction(1, 2)
    start, end = (Fraction(setting(options, f"crop_{key}", i)) for key in ("start", "end"))
    length = old * scale

    def half_pixel(n: int) -> Fraction:
        return (n + half) / scale - half

    formula = {
        "half_pixel": half_pixel,
        "half_pixel_symmetric": lambda n: old * half * (1 - new / length) + half_pixel(n),
        "pytorch_half_pixel": lambda n: half_pixel(n) * (new > 1),
        "asymmetric": lambda n: n / scale,
        "align_corners": lambda n: n * (old - 1) / (new - 1) if n else 0,
        "crop": lambda n: (
            (old - 1) * (start + n * (end - start) / (new - 1) if new > 1 else (start + end) / 2)
        ),
    }[options.get("coordinates", "half_pixel")]
    return [formula(n) for n in range(new)]


def filter_at(position: Fraction, old: int, scale: float, options: dict) -> Array:
    """The weight of each element of the input."""
    row = np.zeros(old, np.longdouble)
    if options.get("filter", "nearest") == "nearest":
        row[
            np.clip(ROUNDINGS[options.get("rounding", "round_half_down")](position), 0, old - 1)
        ] = 1
        return row
    shrink, a = min(scale, 1) if options.get("antialias") else 1, options.get("cubic", -0.75)
    places = math.floor(position) + np.arange(-math.ceil(2 / shrink), math.ceil(2 / shrink) + 2)
    d = np.array([abs(place - position) * shrink for place in places.tolist()], float)
    weights = np.maximum(1 - d, 0)
    if options["filter"] == "cubic":
        near, far = (a + 2) * d**3 - (a + 3) * d**2 + 1, a * (d**3 - 5 * d**2 + 8 * d - 4)
        weights = np.where(d < 1, near, np.where(d < 2, far, 0))
    inside = weights * ((places >= 0) & (places < old))
    weights = inside if options.get("exclude_outside") and inside.any() else weights
    np.add.at(row, np.clip(places, 0, old - 1), weights / weights.sum())
    return row


def resize(x: Array, sizes: Shape, options: dict | None) -> Array:
    options, outside = options or {}, np.array(False)
    if 0 in sizes:
        return np.zeros((*x.shape[: -len(sizes)], *sizes), x.dtype)
    for i, new in enumerate(sizes):
        x = np.moveaxis(x, i - len(sizes), -1)
        old = x.shape[-1]
        scale, at = (
            Fraction(setting(options, "scale", i, Fraction(new, old))),
            positions(old, new, options, i),
        )
        rows = [filter_at(position, old, scale, options) for position in at]
        if options.get("filter", "nearest") == "nearest":
            x = x[..., np.argmax(rows, 1)]
        else:
            x = np.stack([(x[..., row != 0] * row[row != 0]).sum(-1) for row in rows], -1)
        x = np.moveaxis(x, -1, i - len(sizes))
        outside = outside[..., None] | np.array([not 0 <= p <= old - 1 for p in at])
    crops = options.get("coordinates") == "crop"
    return np.where(outside & crops, np.array(options.get("fill", 0)).astype(x.dtype), x)


def resize_error(x: Array, sizes: Shape, options: dict | None) -> Array:
    """Weights are rounded, so the error goes with the largest element."""
    return np.nan_to_num(abs(x.astype(float)), posinf=0).max(initial=0)


# ---- Arguments ----


def sweep(g: Draw) -> tuple[list[int], Shape, dict]:
    """An image's size, a window's, and how it moves."""
    rank = 1 if g.form == "least" else g.integer(1, 3)
    window = tuple(g.integer(1, 5 - rank) for _ in range(rank))
    ranges = {"stride": (1, 4), "dilation": (1, 3), "padding": (0, 2)}
    ranges |= {"pad_before": (0, 4), "pad_after": (0, 4)}
    options = {
        key: tuple(g.integer(*within) for _ in window) for key, within in ranges.items() if g.flag()
    }
    more = {"least": 0, "long": round(900 ** (1 / rank)), "huge": round(40000 ** (1 / rank))}
    more = more.get(g.form, 6)
    image = [
        max(a.reach - a.before - a.after, 1) + g.integer(more // 2 * (more > 6), more)
        for a in axes_of(window, options, False)
    ]
    return image, window, options


def draw_conv(g: Draw, transposed: bool = False) -> tuple:
    image, window, options = sweep(g)
    groups = options.setdefault("groups", g.integer(1, 3)) if options else 1
    n, channels, outputs = (min(size, 3) for size in g.shape(3, 3))
    weights = g.other((outputs * groups, channels, *window))
    if transposed:
        axes = axes_of(window, options, False)
        image = [a.count(size) for a, size in zip(axes, image, strict=True)]
        cut = (
            a.before + a.after - (size - 1) * a.stride - a.reach
            for a, size in zip(axes, image, strict=True)
        )
        options["output_padding"] = tuple(max(size + 1, 0) + g.pick(0, 0, 1, 5) for size in cut)
        channels, outputs = outputs, channels
        weights = np.nan_to_num(weights.astype(float), posinf=1, neginf=-1).astype(weights.dtype)
    bias = g.maybe(g.x((outputs * groups,)))
    return g.x((n, channels * groups, *image)), weights, bias, options or None


def draw_pool(g: Draw) -> tuple:
    image, window, options = sweep(g)
    options |= {"ceil_mode": 1} if g.flag() else {}
    return g.x((*(min(n, 2) for n in g.shape(0, 3)), *image)), window, options or None


def draw_average(g: Draw) -> tuple:
    """A window of nothing but padding that is left out has no mean, and so no gradient."""
    x, window, options = draw_pool(g)
    excluding = (options or {}) | {"exclude_padding": 1}
    has_means = pooled(np.ones(x.shape), window, options, 0, 0).any(0).all()
    return x, window, excluding if g.flag() and (has_means or g.values != "tame") else options


def draw_resize(g: Draw) -> tuple:
    rank = 1 if g.form == "least" else g.integer(1, 3)
    most = {"least": 1, "long": round(300 ** (1 / rank)), "huge": round(900 ** (1 / rank))}
    old, sizes = ([g.integer(1, most.get(g.form, 9)) for _ in range(rank)] for _ in "ab")
    options = {"coordinates": g.pick(*COORDINATES), "rounding": g.pick(*ROUNDINGS)}
    if g.dtype in FLOATS:
        options["filter"] = g.pick("nearest", "linear", "cubic")
    more = {"antialias": 1, "exclude_outside": 1, "cubic": -0.5}
    options |= {key: value for key, value in more.items() if g.flag()}
    if g.flag():  # these scales and crops are exact, and so are the ties that they give
        options["scale"] = tuple(
            g.pick(*[0.25, 0.5, 0.75][3 * (n < 4) :], 1, 1.5, 2.25) for n in old
        )
        sizes = [math.floor(n * scale) for n, scale in zip(old, options["scale"], strict=True)]
    if options["coordinates"] == "crop":
        options |= {
            f"crop_{key}": tuple(g.integer(-2, 10) / 8 for _ in old) for key in ("start", "end")
        }
        options["fill"] = g.pick(0, 1)
    if g.form == "empty" and g.flag():
        sizes[0] = 0
    return g.x((*(min(n, 2) for n in g.shape(0, 3)), *old)), tuple(sizes), g.maybe(options)
