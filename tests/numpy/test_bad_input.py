"""Mistakes give an error that names the op and the values, and never a crash."""

import math
import re
from collections.abc import Callable

import numpy as np
import pytest
from binding import MAX_RANK, STATUS, RillError, Scope, listed
from cases import ARGUMENTS
from draws import Draw, mapped
from table import DTYPES, OPS

LEAST, MOST = -(2**63), 2**63 - 1
EXTREMES = [LEAST, LEAST + 1, -(2**31), -255, -5, -1, 0, 1, 5, 254, 2**31, 2**32 + 1, 2**62, MOST]
X, V = np.ones((2, 3), "f"), np.ones(4, "f")

# The op, its arguments, and the values that the message must have.
MISTAKES = [
    ("add", (X, V), ["[2, 3]", "[4]"]),
    ("add", (X.astype("i1"), 300.0), ["int8", "300"]),
    ("where", (X, X, X), ["bool", "float32"]),
    ("reciprocal", (np.arange(2),), ["0"]),
    ("zeros", ("int8", (2, -3)), ["-3"]),
    ("zeros", ("int8", (2**40, 2**40)), [2**40]),
    ("zeros", ("int8", (1,) * (MAX_RANK + 1)), [MAX_RANK + 1]),
    ("zeros", (99, ()), [99]),
    ("arange", ("int8", 0, 200, 1), ["int8", 199]),
    ("reshape", (X, (4, -1)), ["[2, 3]", "[4, -1]"]),
    ("permute_dims", (X, (0, -2)), ["axis 0"]),
    ("squeeze", (X, (1,)), ["axis 1", "[2, 3]"]),
    ("select", (X, 1, LEAST), [LEAST]),
    ("narrow", (X, 1, 2, MOST), [MOST]),
    ("concat", ([X, X.T], 0), ["[2, 3]", "[3, 2]"]),
    ("repeat", (V, np.array([1, -2, 1, 1]), 0), [-2]),
    ("pad", (X, (-1,), (0,), "pad_edge", 0), ["[-1]"]),
    ("sum", (X, (MOST,), False), [MOST]),
    ("max", (X[:0], None, False), ["[0, 3]"]),
    ("top_k", (X, 4, 1), [4, "[2, 3]"]),
    ("matmul", (X, X), ["[2, 3]"]),
    ("tensordot", (X, X, (0,), (1,)), ["[2, 3]"]),
    ("layer_norm", (X, V, None, 0.1), ["[4]"]),
    ("conv", (X[None], X[None], None, {"pad_after": (-2,)}), [-2, "[1, 2, 3]"]),
    ("conv", (X[None], X[None], None, {"output_padding": (1,)}), ["output_padding"]),
    ("conv_transpose", (X[None], X[None], None, None), ["[1, 2, 3]"]),
    ("conv_transpose", (X[None], X[:, None], None, {"padding": (3,)}), [3, "[1, 2, 3]"]),
    ("max_pool", (X, (1, 1, 1), None), ["[1, 1, 1]", "[2, 3]"]),
    ("avg_pool", (X, (), None), ["[]"]),
    ("resize", (X, (-4,), None), [-4]),
    ("resize", (X[:, :0], (4,), None), [4, "[2, 0]"]),
    ("resize", (X, (4,), {"scale": (-2.5,)}), [-2.5]),
    ("resize", (X.astype("i1"), (4,), {"filter": "linear"}), ["int8"]),
    ("max_pool2d", (X, 3, 1, None), [3, "[2, 3]"]),
    *(("take", (V, np.array([0, i]), 0), [i]) for i in (4, -5, 2**32, LEAST, MOST)),
    ("take", (V, np.uint64([2**64 - 1]), 0), []),
    *(("take_along_axis", (V, np.array([i]), 0), [i]) for i in (4, LEAST)),
    *(("scatter_add", (V, np.array([i]), 1.0, 0), [i]) for i in (4, -5, MOST)),
    *(("one_hot", (np.array([i]), 4, "int8"), [i]) for i in (4, -1)),
    *(("cross_entropy", (X, np.array([0, i])), [i]) for i in (3, -1)),
    *(
        ("einsum", (text, [X]), [text])
        for text in (
            "",
            "i",
            "ijk",
            "ij,",
            "ij->k",
            "ij->ii",
            "i1",
            "ij-",
            "ij>",
            "..i",
            "......",
            "ij->i->j",
            "ij->i,j",
        )
    ),
    ("einsum", ("ii", [X]), [2, 3]),
]


@pytest.mark.parametrize(("op", "arguments", "values"), MISTAKES)
def test_message(s: Scope, op: str, arguments: tuple, values: list) -> None:
    with pytest.raises(RillError, match=rf"\b{op}\b") as error:
        listed(s.call(op, *arguments))[0].eval()
    assert all(str(value) in str(error.value) for value in values), error.value


def spoiled(g: Draw, s: Scope, value: object) -> object:
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "i" and g.flag():
            return np.full(value.shape, g.pick(*EXTREMES))
        dtype, tall = g.pick(g.dtype, g.dtype, g.pick(*DTYPES)), (1,) * (MAX_RANK - value.ndim)
        return g.pick(
            None,
            2.0,
            s.put(g.x(g.shape(), dtype), dtype),
            s.reshape(value, tall + value.shape),
            s.zeros(g.dtype, g.pick((), (0,), (0, 2**31), (2**31, 0, 2**20))),
        )
    if isinstance(value, list | tuple) and value:
        i = g.integer(0, len(value) - 1)
        return g.pick(
            value[1:], value + value[:1], [*value[:i], spoiled(g, s, value[i]), *value[i + 1 :]]
        )
    if isinstance(value, dict):
        if {"coordinates", "filter"} & set(value):
            key = g.pick("scale", "crop_start", "crop_end")
            return value | g.pick(
                {key: (1, spoiled(g, s, 1.0))[g.flag() :]},
                {g.pick("cubic", "fill"): spoiled(g, s, 1.0)},
                {g.pick("filter", "coordinates", "rounding"): g.pick(-1, 6, 2**31 - 1)},
            )
        key = g.pick(
            "stride", "padding", "dilation", *(k for k in value if type(value[k]) is tuple)
        )
        return value | g.pick(
            {key: (1, g.pick(*EXTREMES))[g.flag() :]}, {"groups": g.pick(*EXTREMES)}
        )
    if isinstance(value, str):
        is_name = value in DTYPES or value.startswith(("pad_", "norm_", "fft_"))
        return (
            g.pick(-1, 0, 31, 2**31 - 1)
            if is_name
            else "".join(g.rng.choice([*"iijk,.-> ", "...", "->"], 6))
        )
    if type(value) is float:
        return g.pick(math.nan, math.inf, -1e308, 2.0**63, -0.5, 5e-324)
    return g.pick(*EXTREMES) if type(value) is int else value


@pytest.mark.parametrize("op", ARGUMENTS)
def test_spoiled_arguments(s: Scope, seeds: Callable, op: str) -> None:
    for seed, form in seeds(
        ["least", "empty", "small"] * (4 if OPS[op].family == "Element-wise" else 20)
    ):
        dtypes = OPS[op].dtypes
        g = Draw(seed, dtypes[seed % len(dtypes)], form)
        arguments = list(ARGUMENTS[op](g))
        for _ in range(g.integer(1, 2)):
            i = g.integer(
                0, len(arguments) - 1 - (op == "unstack")
            )  # its count sizes our own array
            arguments[i] = spoiled(g, s, arguments[i])
        try:
            for y in listed(s.call(op, *mapped(lambda x, g=g: s.put(x, g.dtype), arguments))):
                if math.prod(y.shape) < 1 << 20:
                    y.eval()
        except RillError as error:
            if error.status != STATUS["err_memory"]:  # that names the task
                assert re.search(rf"\b{op}\b", str(error)), (str(error), arguments)
