"""Ties, kinks and singular points, at which gradients are PyTorch's. Arguments are as in C."""

import itertools
from pathlib import Path

import numpy as np
from elementwise import BINARY
from table import OPS

RECORD = Path(__file__).with_name("pytorch.txt")
INF, NAN = np.inf, np.nan
GRID = np.array([0.0, -0.0, 1, -1, 2, INF, -INF, NAN])
ROWS = np.array(
    [
        [2, 2, 2],
        [0, 0, 0],
        [1, 3, 3],
        [2, 0, 3],
        [0, 2, 0],
        [1, INF, 2],
        [1, -INF, 2],
        [-INF] * 3,
        [INF, 1, INF],
        [1, NAN, 2],
        [NAN, 1, NAN],
    ]
)
IMAGE = np.array([[1, 1, 0, 2, NAN, 1, -INF, -INF], [1, 1, 2, 2, 3, 2, -INF, -INF]])[None, None]
QKV = tuple(np.arange(18.0).reshape(3, 3, 2) % 5 / 4)
SEEN = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]], bool)


def crossed(values: np.ndarray, count: int) -> tuple:
    return tuple(np.array(list(itertools.product(values, repeat=count))).T)


POINTS = {
    op: crossed(GRID, 1 + (op in BINARY))
    for op, row in OPS.items()
    if row.family == "Element-wise"
    and row.has_gradient
    and op not in ("where", "astype", "imag", "complex")
}
POINTS |= {op: (ROWS, (1,), False) for op in ("prod", "max", "min", "logsumexp")}
POINTS |= {op: (ROWS, (1,), 1.0, False) for op in ("var", "std")}
POINTS |= {op: (ROWS, 1) for op in ("softmax", "log_softmax")}
POINTS |= {
    "clip": crossed([0.0, 1, 2, NAN], 3),
    "clip below": (*crossed([0.0, 1, NAN], 2), None),
    "clip above": (crossed([0.0, 1, NAN], 2)[0], None, crossed([0.0, 1, NAN], 2)[1]),
    "cumulative_prod": (ROWS[:5], 1, False),
    "sort": (ROWS, 1, False),
    "sort down": (ROWS, 1, True),
    "layer_norm": (ROWS, None, None, 0.25),
    "rms_norm": (ROWS, None, 0.25),
    "cross_entropy": (ROWS, np.ones(len(ROWS), np.int64)),
    "cross_entropy soft": (ROWS, np.resize([0.25, 0, 0.75, 0.5], ROWS.shape)),
    "max_pool2d": (IMAGE, 2, 2, None),
    "max_pool2d padded": (IMAGE, 2, 2, {"padding": (1, 1)}),
    "attention": (*QKV, SEEN, False, 0.0),
    "attention added": (*QKV, np.where(SEEN, 0.5, -INF), False, 0.0),
}


def is_float(argument: object) -> bool:
    return isinstance(argument, np.ndarray) and argument.dtype == np.float64


def weights(shape: tuple) -> np.ndarray:
    """The gradient of the result."""
    return np.resize([1.0, 2.0, 4.0, 0.5, 3.0], shape)
