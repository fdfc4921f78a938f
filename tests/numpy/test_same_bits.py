"""Random chains of ops, and their gradients, for any number of workers, fused or not."""

from collections.abc import Callable, Iterator

import numpy as np
import pytest
from binding import Scope, Tensor, c_type
from draws import Draw
from numerics import assert_same
from table import FLOATS

UNARY = ["negative", "abs", "sin", "tanh", "erf", "sigmoid", "relu", "gelu", "silu", "asinh"]
BINARY = ["add", "subtract", "multiply", "maximum", "minimum", "logaddexp"]

# Each takes two matrices of one shape and an axis, and gives another.
STEPS = [
    *(lambda s, x, y, axis, op=op: s.call(op, x) for op in UNARY),
    *(lambda s, x, y, axis, op=op: s.call(op, x, y) for op in BINARY * 2),
    *(
        lambda s, x, y, axis, op=op: s.add(y, s.tanh(s.call(op, x, (axis,), True)))
        for op in ("sum", "mean", "max", "logsumexp")
    ),
    *(lambda s, x, y, axis, op=op: s.call(op, x, axis) for op in ("softmax", "log_softmax")),
    lambda s, x, y, axis: s.where(s.less(x, y), s.multiply(x, 0.3), y),
    lambda s, x, y, axis: s.astype(s.astype(x, "bfloat16"), x.dtype),
    lambda s, x, y, axis: s.add(x, s.linspace(x.dtype, -1, 1, x.shape[1], True)),
    lambda s, x, y, axis: s.add(x, s.random_normal(c_type("rill_random")(5), x.dtype, x.shape)),
    lambda s, x, y, axis: s.flip(x, (axis,)),
    lambda s, x, y, axis: s.reshape(s.matrix_transpose(x), x.shape),
    lambda s, x, y, axis: s.triu(s.roll(x, 2, axis), -1),
    lambda s, x, y, axis: s.take_along_axis(x, s.argsort(y, axis, True), axis),
    lambda s, x, y, axis: s.scatter_add(x, s.argmax(y, axis, True), s.mean(y, (axis,), True), axis),
    lambda s, x, y, axis: s.add(x, s.mean(s.unique_values(s.select(y, 0, 0)), None, False)),
    lambda s, x, y, axis: s.sin(s.cumulative_sum(x, axis, False)),
    lambda s, x, y, axis: s.subtract(y, s.std(x, (axis,), 0, True)),
    lambda s, x, y, axis: s.layer_norm(x, y, y, 0.1),
    lambda s, x, y, axis: s.matmul(x, s.sin(s.einsum("ij,ik->jk", [x, y]))),
    lambda s, x, y, axis: s.attention(x, *[s.narrow(y, 0, 0, 5)] * 2, None, True, 0),
    lambda s, x, y, axis: s.max_pool2d(x, 3, 3, {"stride": (1, 1), "padding": (1, 1)}),
]


class Unfused:
    """A scope that evaluates each op's result."""

    def __init__(self, s: Scope) -> None:
        self.s = s

    def call(self, name: str, *arguments: object) -> object:
        result = self.s.call(name, *arguments)
        return result.eval() if isinstance(result, Tensor) else result

    __getattr__ = Scope.__getattr__


@pytest.fixture(scope="module")
def scopes() -> Iterator[list[Scope]]:
    with pytest.MonkeyPatch.context() as patch:  # kernels are cut for no more workers than CPUs
        patch.setenv("HWLOC_SYNTHETIC", "l2:6(size=1048576) pu:1")
        scopes = [Scope(workers=workers) for workers in (1, 2, 6)]
    yield scopes
    for s in scopes:
        s.close()


def chain(s: Scope | Unfused, seed: int, dtype: str, shape: tuple) -> list[np.ndarray]:
    g = Draw(seed, dtype)
    inputs = [s.watch(g.x(shape)) for _ in range(2)]
    values = list(inputs)
    for _ in range(8):
        values.append(g.pick(*STEPS)(s, values[-1], g.pick(*values), g.integer(0, 1)))
    return [t.read() for t in [values[-1], *s.grad(s.sin(values[-1]), inputs)]]


@pytest.mark.parametrize("dtype", FLOATS)
def test_chains(scopes: list[Scope], seeds: Callable, dtype: str) -> None:
    for seed, shape in seeds([(7, 5), (33, 19), (521, 3)] * 8 + [(1031, 67)] * 3):
        first, *others = [chain(t, seed, dtype, shape) for s in scopes for t in (s, Unfused(s))]
        for results in others:
            for got, want in zip(results, first, strict=True):
                if got.tobytes() != want.tobytes():
                    assert_same(got, want)
        for s in scopes:
            s.clear()
