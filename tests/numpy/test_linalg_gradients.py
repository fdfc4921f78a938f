"""Gradients of linear algebra against central differences: to the third order, for results that are
not unique, and at singular matrices and repeated values."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from binding import STATUS, RillError, Scope, Tensor, listed
from draws import Draw, Shape
from matrices import adjoint, apart, hermitian, normal, with_values
from numerics import limits, rounded, widened
from table import COMPLEXES
from test_gradients import weighted_sum

STEP = 1e-5
WIDEST = ["float64", "complex128"]
SQUARE = [(1, 1), (3, 3), (2, 4, 4), (2, 0, 0)]
SIDES = [*SQUARE, (3, 2, 2), (5, 5), (2, 3, 3)]
ANY = [*SQUARE, (5, 3), (2, 2, 4), (1, 3), (0, 2)]


def adjoint_of(s: Scope, x: Tensor) -> Tensor:
    return s.matrix_transpose(s.conj(x))


def hermitian_part(s: Scope, x: Tensor) -> Tensor:
    return s.multiply(s.add(x, adjoint_of(s, x)), 0.5)


def paired(s: Scope, left: Tensor, values: Tensor, right: Tensor) -> Tensor:
    """It depends on neither the order nor the phases of the vectors."""
    return s.matmul(s.multiply(left, s.expand_dims(s.sin(values), -2)), right)


def eigh(s: Scope, x: Tensor) -> list[Tensor]:
    values, v = s.eigh(hermitian_part(s, x))
    return [values, paired(s, v, values, adjoint_of(s, v)), s.square(s.abs(v))]


def eig(s: Scope, x: Tensor) -> Tensor:
    values, v = s.eig(x)
    return paired(s, v, values, adjoint_of(s, v))


def svd(s: Scope, x: Tensor, full: bool) -> list[Tensor]:
    u, values, vh = s.svd(x, full)
    u, vh = s.narrow(u, -1, 0, values.shape[-1]), s.narrow(vh, -2, 0, values.shape[-1])
    return [values, paired(s, u, values, vh), s.square(s.abs(u)), s.square(s.abs(vh))]


def matrix(g: Draw, shape: Shape) -> list[np.ndarray]:
    return [with_values(g, shape, apart(min(shape[-2:])))]


def definite(g: Draw, shape: Shape) -> list[np.ndarray]:
    return [hermitian(g, shape, apart(shape[-1]))]


def unitary(g: Draw, shape: Shape) -> list[np.ndarray]:
    return [with_values(g, shape, 1)]


def identity(g: Draw, shape: Shape) -> list[np.ndarray]:
    return [np.eye(*shape[-2:]) + 0 * normal(g, shape)]


def lacking(count: int) -> Callable:
    def make(g: Draw, shape: Shape) -> list[np.ndarray]:
        k = min(shape[-2:])
        return [with_values(g, shape, apart(k) * (np.arange(k) < k - count))]

    return make


def with_right_sides(make: Callable, shift: float = 0) -> Callable:
    def both(g: Draw, shape: Shape) -> list[np.ndarray]:
        *stack, m, n = shape
        b = normal(g, g.pick((m,), (*stack, m, 2), (3, *(g.pick(n, 1) for n in stack), m, 2)))
        return [make(g, shape)[0] + shift * np.eye(m, n), b]

    return both


def factors(g: Draw, shape: Shape) -> list[np.ndarray]:
    """Of a matrix whose rank stays 2 as they change, and whose singular values repeat."""
    *stack, m, n = shape
    return [*unitary(g, (*stack, m, 2)), *unitary(g, (*stack, 2, n)), normal(g, (m, 2))]


def sum_of(s: Scope, values: Tensor) -> Tensor:
    """A symmetric function, which is smooth where the values meet."""
    return s.sum(s.sin(values), (-1,), False)


class Function(NamedTuple):
    call: Callable
    operands: Callable = matrix
    shapes: list[Shape] = SQUARE
    orders: int = 3


FUNCTIONS = {
    "cholesky": Function(lambda s, x: s.cholesky(hermitian_part(s, x), False), definite),
    "cholesky upper": Function(lambda s, x: s.cholesky(hermitian_part(s, x), True), definite),
    "qr": Function(lambda s, x: s.qr(x, False), shapes=ANY),
    "qr complete": Function(lambda s, x: s.qr(x, True), shapes=[(3, 3), (2, 2, 4)]),
    "eigh": Function(eigh, definite),
    "eigvalsh": Function(lambda s, x: s.eigvalsh(hermitian_part(s, x)), definite),
    "eig": Function(eig),
    "eigvals": Function(lambda s, x: sum_of(s, s.eigvals(x))),
    "svd": Function(lambda s, x: svd(s, x, False), shapes=ANY),
    "svd full": Function(lambda s, x: svd(s, x, True), shapes=ANY, orders=2),
    "solve": Function(lambda s, a, b: s.solve(a, b), with_right_sides(matrix)),
    "solve_triangular": Function(
        lambda s, a, b: [s.solve_triangular(a, b, upper) for upper in (False, True)],
        with_right_sides(matrix, 3),
    ),
    "inv": Function(lambda s, x: s.inv(x)),
    "det": Function(lambda s, x: s.det(x), shapes=SIDES, orders=4),
    "slogdet": Function(lambda s, x: s.slogdet(x)),
    "pinv": Function(lambda s, x: s.pinv(x, None), shapes=ANY),
    # Singular matrices, and repeated values
    "det of rank n - 1": Function(lambda s, x: s.det(x), lacking(1), SIDES, 2),
    "det of rank n - 2": Function(lambda s, x: s.det(x), lacking(2), SIDES, 2),
    "det of 0": Function(lambda s, x: s.det(x), lacking(9), SIDES, 2),
    "det of the identity": Function(lambda s, x: s.det(x), identity, SIDES),
    "eigvalsh repeated": Function(
        lambda s, x: sum_of(s, s.eigvalsh(hermitian_part(s, x))), identity, orders=1
    ),
    "eigh repeated": Function(
        lambda s, x: sum_of(s, s.eigh(hermitian_part(s, x))[0]), identity, orders=1
    ),
    "eigvals repeated": Function(lambda s, x: sum_of(s, s.eigvals(x)), identity, orders=1),
    "svdvals repeated": Function(lambda s, x: sum_of(s, s.svdvals(x)), unitary, ANY, 1),
    "svd repeated": Function(lambda s, x: sum_of(s, s.svd(x, True)[1]), identity, ANY, 1),
    "nuclear repeated": Function(
        lambda s, x: s.matrix_norm(x, False, "norm_nuclear"), identity, ANY, 1
    ),
    "pinv repeated": Function(lambda s, x: s.pinv(x, None), identity, ANY),
    "lstsq repeated": Function(
        lambda s, a, b: s.lstsq(a, b, None)[0], with_right_sides(unitary), ANY
    ),
    "pinv deficient": Function(
        lambda s, u, v, _: s.pinv(s.matmul(u, v), 1e-4), factors, [(4, 4), (2, 5, 3), (3, 4)]
    ),
    "lstsq deficient": Function(
        lambda s, u, v, b: s.lstsq(s.matmul(u, v), b, 1e-4)[0], factors, [(4, 4), (2, 5, 3), (3, 4)]
    ),
}


def derivative(s: Scope, name: str, xs: list[Tensor], order: int, seed: int) -> Tensor:
    """Of a loss through the function, in fixed directions."""
    if order:
        return weighted_sum(s, s.grad(derivative(s, name, xs, order - 1, seed), xs), seed + order)
    ys = listed(FUNCTIONS[name].call(s, *xs))
    return weighted_sum(s, ys, seed, lambda y: s.asinh(s.add(s.astype(y, "float64"), 0.5)))


@pytest.mark.parametrize("dtype", WIDEST)
@pytest.mark.parametrize(
    ("name", "order"), [(name, i) for name, f in FUNCTIONS.items() for i in range(f.orders)]
)
def test_against_differences(s: Scope, seeds: Callable, name: str, order: int, dtype: str) -> None:
    for seed, shape in seeds(FUNCTIONS[name].shapes[:: 1 if order < 2 else 2]):
        g = Draw(seed, dtype)
        arrays = FUNCTIONS[name].operands(g, shape)
        directions = [normal(g, x.shape) for x in arrays]

        def at(step: float, arrays: list = arrays, directions: list = directions) -> list[Tensor]:
            return [s.watch(x + step * d) for x, d in zip(arrays, directions, strict=True)]

        xs = at(0)
        gradients = s.grad(derivative(s, name, xs, order, seed), xs)
        assert [(y.dtype, y.shape) for y in gradients] == [(dtype, x.shape) for x in arrays]
        terms = [(y.read().conj() * d).real for y, d in zip(gradients, directions, strict=True)]
        above, below = (derivative(s, name, at(h), order, seed).read() for h in (STEP, -STEP))
        error = abs(sum(t.sum() for t in terms) - (above - below) / (2 * STEP))
        assert error < 1e-6 * (1 + sum(abs(t).sum() for t in terms)), shape


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_single_precision(s: Scope, seeds: Callable, name: str, dtype: str) -> None:
    for seed, shape in seeds(FUNCTIONS[name].shapes):
        narrow = [rounded(x, dtype) for x in FUNCTIONS[name].operands(Draw(seed, dtype), shape)]
        xs, wide = [s.watch(x) for x in narrow], [s.watch(widened(x)) for x in narrow]
        gradients = (s.grad(derivative(s, name, at, 0, seed), at) for at in (xs, wide))
        for got, want in zip(*gradients, strict=True):
            assert got.dtype == dtype
            limit = 256 * float(limits(dtype).eps) * abs(want.read()).max(initial=1)
            np.testing.assert_allclose(got.read(), want.read(), rtol=0, atol=limit)


@pytest.mark.parametrize("dtype", WIDEST)
@pytest.mark.parametrize("name", ["cholesky", "eigh", "eigvalsh"])
def test_both_triangles_share_a_gradient(s: Scope, name: str, dtype: str) -> None:
    """Only one is read. The loss depends on no phase, and on no imaginary part of the diagonal."""
    x = s.watch(definite(Draw(4, dtype), (2, 4, 4))[0])

    def gradient(a: Tensor) -> np.ndarray:
        ys = listed(s.call(name, a, *(False,) * (name == "cholesky")))
        return s.grad(weighted_sum(s, [s.square(s.abs(y)) for y in ys], 5), [x])[0].read()

    got, want = gradient(x), gradient(hermitian_part(s, x))
    np.testing.assert_allclose(want, adjoint(want), atol=1e-12)
    np.testing.assert_allclose(got, want, atol=1e-12)


@pytest.mark.parametrize("n", [2, 3, 4, 7])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_det_with_rows_and_columns_of_any_size(s: Scope, dtype: str, n: int) -> None:
    """Each element of the gradient is accurate beside the sizes of its own row and column."""
    g = Draw(n, dtype)
    rows, columns = (g.rng.permutation(np.geomspace(1e-4, 1e4, n)) for _ in "rc")
    scales = np.outer(rows, columns)
    x = s.watch(rounded(matrix(g, (20, n, n))[0] * scales, dtype))
    plain = widened(x.read()) / scales
    want = adjoint(np.linalg.inv(plain) * np.linalg.det(plain)[:, None, None])
    got = s.grad(s.real(s.det(x)), [x])[0].read() * scales
    np.testing.assert_allclose(got, want, rtol=0, atol=256 * float(limits(dtype).eps))


def test_a_complete_qr_of_a_tall_matrix_has_no_gradient(s: Scope) -> None:
    x = s.watch(matrix(Draw(1, "float64"), (4, 2))[0])
    for y in s.qr(x, True):
        with pytest.raises(RillError, match=r"complete qr of shape \[4, 2\]") as error:
            s.grad(y, [x])
        assert error.value.status == STATUS["err_unsupported"]


def test_the_extra_singular_vectors_pass_nothing_back(s: Scope) -> None:
    x = s.watch(matrix(Draw(1, "float64"), (4, 2))[0])
    assert not s.grad(s.narrow(s.svd(x, True)[0], -1, 2, 4), [x])[0].read().any()


ROWS = np.array([[0.0, 0, 0], [0, 3, -4], [2, -2, 1]])
SLOPES = {  # PyTorch's
    2: [[0, 0, 0], [0, 0.6, -0.8], [2 / 3, -2 / 3, 1 / 3]],
    1: [[0, 0, 0], [0, 1, -1], [1, -1, 1]],
    0: np.zeros((3, 3)),
    3: [[0, 0, 0], np.array([0, 9, -16]) / 91 ** (2 / 3), np.array([4, -4, 1]) / 17 ** (2 / 3)],
    0.5: [
        [0, 0, 0],
        np.array([0, 3**-0.5, -0.5]) * (3**0.5 + 2),
        np.array([2**-0.5, -(2**-0.5), 1]) * (8**0.5 + 1),
    ],
    -1: [[0, 0, 0], [0, 0, 0], [1 / 16, -1 / 16, 1 / 4]],
    np.inf: [[0, 0, 0], [0, 0, -1], [0.5, -0.5, 0]],
    -np.inf: [[0, 0, 0], [0, 0, 0], [0, 0, 1]],
}


@pytest.mark.parametrize("dtype", WIDEST)
@pytest.mark.parametrize("order", SLOPES)
def test_norms_at_zeros_and_ties(s: Scope, order: float, dtype: str) -> None:
    phase = 1j if dtype in COMPLEXES else 1
    x = s.watch(ROWS * phase)
    gradient = s.grad(s.vector_norm(x, (1,), False, float(order)), [x])[0]
    np.testing.assert_allclose(gradient.read(), np.array(SLOPES[order]) * phase, atol=1e-14)
    assert np.isfinite(s.grad(weighted_sum(s, [gradient], 1), [x])[0].read()).all()
