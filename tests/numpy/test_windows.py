"""Images that are large enough to be cut into tiles, and settings at their limits. The values are
small integers, so that sums are exact."""

import numpy as np
import pytest
import windows
from binding import Scope
from draws import Shape

MOST = 2**31 - 1
CONVOLUTIONS = [
    ((1, 1, 300, 400), (2, 1, 7, 7), {"pad_before": (6, 1), "pad_after": (0, 9)}),
    ((1, 2, 200000), (3, 2, 9), {"stride": (2,), "dilation": (3,), "padding": (4,)}),
    ((700, 4, 8, 8), (6, 2, 5, 5), {"padding": (2, 2), "groups": 2}),
    ((2, 22, 60, 70), (22, 2, 5, 5), {"padding": (2, 2), "groups": 11}),
    ((2, 3, 90, 100), (2, 3, 5, 5), {"padding": (2, 2)}),
    ((1, 2, 9, 50, 60), (2, 2, 3, 4, 5), {"stride": (1, 2, 1), "padding": (1, 3, 2)}),
    ((1, 2, 400, 30), (2, 2, 5, 5), {"padding": (90, 60), "dilation": (40, 30)}),
    ((1, 1, 40000), (2, 1, 3000), {"pad_before": (2000,)}),
    ((2, 2, 30, 30), (2, 2, 9, 9), {"stride": (6, 4), "dilation": (2, 3), "padding": (5, 7)}),
]
POOLINGS = [
    ((1, 600, 700), (3, 3), {"stride": (1, 1), "pad_before": (2, 0), "pad_after": (0, 3)}),
    ((2, 700000), (5,), {"stride": (2,), "dilation": (2,), "padding": (3,), "ceil_mode": 1}),
    ((3, 500, 10, 10), (9, 9), {"stride": (1, 2), "padding": (4, 4)}),
    ((2, 40, 50, 60), (2, 3, 4), {"stride": (1, 2, 1), "padding": (1, 1, 2)}),
    ((2, 302, 301), (300, 300), {"stride": (1, 1)}),
]


def integers(shape: Shape, seed: int, most: int = 3) -> np.ndarray:
    return np.random.default_rng(seed).integers(-most, most + 1, shape).astype(np.float32)


@pytest.mark.parametrize(("image", "window", "options"), CONVOLUTIONS)
def test_convolution(s: Scope, image: Shape, window: Shape, options: dict) -> None:
    x, weights, bias = integers(image, 0), integers(window, 1), integers(window[:1], 2)
    watched = [s.watch(x), s.watch(weights)]
    y = s.conv(*watched, bias, options)
    np.testing.assert_array_equal(y.read(), windows.conv(x, weights, bias, options))
    g = integers(y.shape, 3)
    of_x, of_weights = (t.read() for t in s.grad(s.multiply(y, g), watched))
    axes = windows.axes_of(window[2:], options, False)
    lost = tuple(
        (n + a.before + a.after - a.reach) % a.stride for a, n in zip(axes, image[2:], strict=True)
    )
    want = windows.conv_transpose(g, weights, None, options | {"output_padding": lost})
    np.testing.assert_array_equal(of_x, want)
    x, g = (windows.in_groups(t, 1, options) for t in (windows.padded(x, axes, 0), g))
    for tap, at in windows.taps(axes, y.shape[2:]):
        flat = (t.reshape(*t.shape[:3], -1) for t in (g, x[at]))
        want = np.einsum("ngop,ngcp->goc", *flat)
        assert np.array_equal(of_weights[tap], want.reshape(window[:2]))


@pytest.mark.parametrize(("image", "window", "options"), POOLINGS)
def test_pooling(s: Scope, image: Shape, window: Shape, options: dict) -> None:
    x = integers(image, 0, np.prod(window))
    for op in "max_pool", "argmax_pool":
        want = getattr(windows, op)(x, window, options)
        np.testing.assert_array_equal(s.call(op, x, window, options).read(), want)
    options = options | {"exclude_padding": 1}
    want = windows.avg_pool(x.astype(float), window, options)
    np.testing.assert_allclose(s.avg_pool(x, window, options).read(), want, atol=x.max() * 1e-6)


def test_windows_that_are_nearly_all_padding(s: Scope) -> None:
    x, ones = integers((1, 1, 3, 3), 0), np.ones((1, 1, 3, 3), np.float32)
    far = {"dilation": (MOST, MOST), "padding": (MOST, MOST)}
    watched = s.watch(x)
    np.testing.assert_array_equal((y := s.conv(watched, ones, None, far)).read(), x)
    np.testing.assert_array_equal(s.grad(y, [watched])[0].read(), ones)
    wide = {"stride": (1, 1), "padding": (MOST // 2, MOST // 2), "exclude_padding": 1}
    np.testing.assert_array_equal(s.max_pool(x, (MOST, MOST), wide).read(), ones * x.max())
    y = s.avg_pool(watched, (MOST, MOST), wide)
    np.testing.assert_allclose(y.read(), ones * x.mean(), atol=1e-6)
    np.testing.assert_allclose(s.grad(y, [watched])[0].read(), ones, atol=1e-6)


@pytest.mark.parametrize(
    ("image", "size"), [((1, 300000), 400001), ((900, 700), 1100), ((3, 2), 500000)]
)
def test_resizing(s: Scope, image: Shape, size: int) -> None:
    x, old = integers(image, 0), image[1]
    watched = s.watch(x)
    y = s.resize(watched, (size,), {"filter": "linear", "coordinates": "align_corners"})
    at = np.linspace(0, old - 1, size)
    np.testing.assert_allclose(y.read(), [np.interp(at, range(old), row) for row in x], atol=1e-6)
    g, below = integers(y.shape, 1), np.minimum(at.astype(int), old - 2)
    want = [
        np.bincount(below, row * (below + 1 - at), old) + np.bincount(below + 1, row * (at - below))
        for row in g
    ]
    got = s.grad(s.multiply(y, g), [watched])[0].read()
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5)
