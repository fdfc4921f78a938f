"""Gradients against central differences, and in the narrower floats against float64."""

from collections.abc import Callable

import numpy as np
import pytest
from binding import STATUS, RillError, Scope, Tensor, listed
from cases import CASES
from draws import Draw, mapped
from numerics import limits, rounded, widened
from table import FLOATS, OPS

STEP = 1e-6
DIFFERENTIABLE = [op for op in CASES if OPS[op].has_gradient]
DOMAINS = dict.fromkeys(["sqrt", "log", "log2", "log10", "log1p", "pow"], lambda x: abs(x) + 0.2)
DOMAINS |= dict.fromkeys(["asin", "acos", "atanh", "tan"], lambda x: 0.9 * np.tanh(x))
DOMAINS |= dict.fromkeys(
    ["divide", "reciprocal", "remainder", "floor_divide"], lambda x: x + np.copysign(0.3, x)
)
DOMAINS["acosh"] = lambda x: abs(x) + 1.2


class Problem:
    """A loss through one op, as a function of the storage beneath its float operands."""

    def __init__(self, op: str, seed: int, form: str) -> None:
        g = Draw(seed, "float64", form)
        self.op, self.seed, self.stored, self.views = op, seed, [], []

        def operand(x: np.ndarray) -> object:
            if x.dtype != np.float64:
                return x
            x = np.array(DOMAINS.get(op, np.array)(x + g.x(x.shape) / 100))  # with no ties
            stored, view = (x, lambda _, t: t) if op.endswith("attention") else g.layout(x)
            self.stored.append(stored)
            self.views.append(view)
            return np.array(len(self.stored) - 1, object)

        arguments = (g.array(), "float64") if op == "astype" else tuple(CASES[op].draw(g))
        self.arguments = mapped(operand, arguments)

    def loss(self, s: Scope, xs: list[Tensor]) -> Tensor:
        """It is not linear, so that the gradient that reaches the op depends on the operands."""
        views = [view(s, x) for view, x in zip(self.views, xs, strict=True)]
        arguments = mapped(lambda a: views[a.item()] if a.dtype == object else a, self.arguments)
        rng, total = np.random.default_rng(self.seed), s.zeros("float64", ())
        for y in listed(s.call(self.op, *arguments)):
            if y.dtype in FLOATS:
                bent = s.asinh(s.add(s.astype(y, "float64"), 0.5))
                weighted = s.multiply(bent, np.asarray(rng.normal(size=y.shape)))
                total = s.add(total, s.sum(weighted, None, False))
        return total

    def slope(self, s: Scope, xs: list[Tensor]) -> Tensor:
        """The loss's derivative in a fixed direction."""
        rng, total = np.random.default_rng(self.seed + 1), s.zeros("float64", ())
        for gradient in s.grad(self.loss(s, xs), xs):
            weighted = s.multiply(gradient, np.asarray(rng.normal(size=gradient.shape)))
            total = s.add(total, s.sum(weighted, None, False))
        return total


@pytest.mark.parametrize("order", ["loss", "slope"])
@pytest.mark.parametrize("op", DIFFERENTIABLE)
def test_against_differences(s: Scope, seeds: Callable, op: str, order: str) -> None:
    for seed, form in seeds(["least", "empty", *["small"] * 4]):
        problem = Problem(op, seed, form)
        function, xs = getattr(problem, order), [s.watch(x) for x in problem.stored]
        for i, gradient in enumerate(s.grad(function(s, xs), xs)):
            x = problem.stored[i]
            assert (gradient.dtype, gradient.shape) == ("float64", x.shape)
            direction = np.random.default_rng(seed + 2).normal(size=x.shape)
            moved = [[*xs[:i], s.watch(x + h * direction), *xs[i + 1 :]] for h in (STEP, -STEP)]
            above, below = (function(s, operands).read() for operands in moved)
            terms = gradient.read() * direction
            if np.isfinite(above):  # a variance may have no degrees of freedom
                error = abs(terms.sum() - (above - below) / (2 * STEP))
                assert error < 1e-6 * (1 + abs(terms).sum()), (i, problem.arguments)


@pytest.mark.parametrize("dtype", FLOATS[:3])
@pytest.mark.parametrize("op", DIFFERENTIABLE)
def test_narrow_floats(s: Scope, seeds: Callable, op: str, dtype: str) -> None:
    for seed, form in seeds(["small"] * 2):
        problem = Problem(op, seed, form)
        narrow = [rounded(x, dtype) for x in problem.stored]
        xs, wide = [s.watch(x) for x in narrow], [s.watch(widened(x)) for x in narrow]
        for got, want in zip(*(s.grad(problem.loss(s, at), at) for at in (xs, wide)), strict=True):
            assert got.dtype == dtype
            want = want.read()
            size = np.nanmax(abs(want), initial=1)
            limit = (64 if dtype == "float32" else 8) * float(limits(dtype).eps) * size
            np.testing.assert_allclose(widened(got.read()), want, rtol=0, atol=limit)


@pytest.mark.parametrize(
    "op",
    [
        op
        for op in CASES
        if not OPS[op].has_gradient and "float64" in OPS[op].dtypes and OPS[op].family != "Creation"
    ],
)
def test_without_a_gradient(s: Scope, op: str) -> None:
    problem = Problem(op, 3, "small")
    if op == "bitcast":
        problem.arguments[1:] = (
            "float32",
            (2 * np.prod(problem.views[0](s, s.put(problem.stored[0])).shape),),
        )
    xs = [s.watch(x) for x in problem.stored]
    y = s.call(
        op,
        *mapped(
            lambda a: problem.views[a.item()](s, xs[a.item()]) if a.dtype == object else a,
            problem.arguments,
        ),
    )
    if op in ("complex", "bitcast"):
        with pytest.raises(RillError, match=f"{op} has no gradient") as error:
            s.grad(y, xs)
        assert error.value.status == STATUS["err_unsupported"]
    else:
        for result in y, s.astype(y, "float64"):
            assert not any(gradient.read().any() for gradient in s.grad(result, xs))
