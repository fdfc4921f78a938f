"""Gradients against central differences, and in the narrower dtypes against the widest."""

from collections.abc import Callable

import numpy as np
import pytest
from binding import STATUS, RillError, Scope, Tensor, listed
from cases import CASES
from draws import Draw, joined, mapped
from numerics import limits, rounded, widened
from table import COMPLEXES, FLOATS, HALVES, OPS, real_part

STEP = 1e-6
DOMAINS = dict.fromkeys(["sqrt", "log", "log2", "log10", "log1p", "pow"], lambda x: abs(x) + 0.2)
DOMAINS |= dict.fromkeys(["asin", "acos", "atanh", "tan"], lambda x: 0.9 * np.tanh(x))
DOMAINS |= dict.fromkeys(
    ["divide", "reciprocal", "remainder", "floor_divide"], lambda x: x + np.copysign(0.3, x)
)
DOMAINS["acosh"] = lambda x: abs(x) + 1.2


def differentiable(dtypes: list[str]) -> list[tuple[str, str]]:
    """Each op that has a gradient, with each of the dtypes that it takes."""
    ops = [op for op in CASES if OPS[op].has_gradient]
    return [(op, dtype) for op in ops for dtype in dtypes if dtype in OPS[op].dtypes]


def in_domain(op: str, x: np.ndarray) -> np.ndarray:
    """Complex numbers stay off both axes, where all the poles and branch cuts lie."""
    if OPS[op].family in ("Sorting and searching", "Shapes that depend on values"):
        ranks = x.ravel().argsort().argsort().reshape(x.shape)
        return np.asarray(x + 100 * STEP * ranks)  # so that no step changes their order
    if x.dtype.kind == "c" and OPS[op].family == "Element-wise":
        return joined(*(part + np.copysign(0.3, part) for part in (x.real, x.imag)), x.dtype)
    return np.array(DOMAINS.get(op, np.array)(x))


def weighted_sum(s: Scope, ys: list[Tensor], seed: int, bend: Callable = lambda y: y) -> Tensor:
    """Over the real and imaginary parts of them all."""
    rng, total = np.random.default_rng(seed), s.zeros("float64", ())
    for y in ys:
        for part in (s.real(y), s.imag(y)) if y.dtype in COMPLEXES else (y,):
            weighted = s.multiply(bend(part), np.asarray(rng.normal(size=y.shape)))
            total = s.add(total, s.sum(weighted, None, False))
    return total


class Problem:
    """A loss through one op, as a function of the storage beneath its float and complex operands.
    One time in three, a complex operand's partner is real."""

    def __init__(self, op: str, seed: int, form: str, dtype: str = "float64") -> None:
        g = Draw(seed, dtype, form)
        g.partner = "float64" if seed % 3 == 0 else dtype
        self.op, self.seed, self.stored, self.views = op, seed, [], []

        def operand(x: np.ndarray) -> object:
            if x.dtype not in (np.float64, np.complex128):
                return x
            x = in_domain(op, x + g.x(x.shape, x.dtype.name) / 100)  # with no ties
            stored, view = (x, lambda _, t: t) if op.endswith("attention") else g.layout(x)
            self.stored.append(stored)
            self.views.append(view)
            return np.array(len(self.stored) - 1, object)

        arguments = (g.other(g.shape()), dtype) if op == "astype" else tuple(CASES[op].draw(g))
        self.arguments = mapped(operand, arguments)

    def loss(self, s: Scope, xs: list[Tensor]) -> Tensor:
        """It is not linear, so that the gradient that reaches the op depends on the operands."""
        views = [view(s, x) for view, x in zip(self.views, xs, strict=True)]
        arguments = mapped(lambda a: views[a.item()] if a.dtype == object else a, self.arguments)
        ys = [y for y in listed(s.call(self.op, *arguments)) if y.dtype in FLOATS + COMPLEXES]
        return weighted_sum(s, ys, self.seed, lambda y: s.asinh(s.add(s.astype(y, "float64"), 0.5)))

    def slope(self, s: Scope, xs: list[Tensor]) -> Tensor:
        """The loss's derivative in a fixed direction."""
        return weighted_sum(s, s.grad(self.loss(s, xs), xs), self.seed + 1)


@pytest.mark.parametrize("order", ["loss", "slope"])
@pytest.mark.parametrize(("op", "dtype"), differentiable(["float64", "complex128"]))
def test_against_differences(s: Scope, seeds: Callable, op: str, dtype: str, order: str) -> None:
    for seed, form in seeds(["least", "empty", *["small"] * 4]):
        problem = Problem(op, seed, form, dtype)
        function, xs = getattr(problem, order), [s.watch(x) for x in problem.stored]
        for i, gradient in enumerate(s.grad(function(s, xs), xs)):
            x = problem.stored[i]
            assert (gradient.dtype, gradient.shape) == (x.dtype.name, x.shape)
            direction = Draw(seed + 2, x.dtype.name).x(x.shape)
            moved = [[*xs[:i], s.watch(x + h * direction), *xs[i + 1 :]] for h in (STEP, -STEP)]
            above, below = (function(s, operands).read() for operands in moved)
            terms = (gradient.read().conj() * direction).real
            if np.isfinite(above):  # a variance may have no degrees of freedom
                error = abs(terms.sum() - (above - below) / (2 * STEP))
                assert error < 1e-6 * (1 + abs(terms).sum()), (i, problem.arguments)


@pytest.mark.parametrize(("op", "dtype"), differentiable([*FLOATS[:3], "complex64"]))
def test_narrow_floats(s: Scope, seeds: Callable, op: str, dtype: str) -> None:
    for seed, form in seeds(["small"] * 2):
        problem = Problem(op, seed, form, "complex128" if dtype in COMPLEXES else "float64")
        narrow = [
            rounded(x, dtype if x.dtype.kind == "c" else real_part(dtype)) for x in problem.stored
        ]
        xs, wide = [s.watch(x) for x in narrow], [s.watch(widened(x)) for x in narrow]
        gradients = (s.grad(problem.loss(s, at), at) for at in (xs, wide))
        for x, got, want in zip(xs, *gradients, strict=True):
            assert got.dtype == x.dtype
            want = want.read()
            size = np.nanmax(abs(want), initial=1)
            limit = (8 if dtype in HALVES else 64) * float(limits(dtype).eps) * size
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
    if op == "bitcast":
        with pytest.raises(RillError, match=f"{op} has no gradient") as error:
            s.grad(y, xs)
        assert error.value.status == STATUS["err_unsupported"]
    else:
        for result in y, s.astype(y, "float64"):
            assert not any(gradient.read().any() for gradient in s.grad(result, xs))
