"""Arguments and models for linear algebra."""

from collections.abc import Callable

import numpy as np
from draws import Draw, Shape, mapped
from numerics import rounded
from table import COMPLEXES, is_inexact

ORDERS = {
    "norm_frobenius": "fro",
    "norm_nuclear": "nuc",
    "norm_one": 1,
    "norm_minus_one": -1,
    "norm_two": 2,
    "norm_minus_two": -2,
    "norm_infinity": np.inf,
    "norm_minus_infinity": -np.inf,
}


def adjoint(x: np.ndarray) -> np.ndarray:
    return x.conj().mT


def normal(g: Draw, shape: Shape) -> np.ndarray:
    return g.x(shape, "complex128" if g.dtype in COMPLEXES else "float64")


def orthonormal(g: Draw, shape: Shape) -> np.ndarray:
    return np.linalg.qr(normal(g, shape))[0]


def with_values(g: Draw, shape: Shape, values: np.ndarray) -> np.ndarray:
    """Matrices with these singular values, in the widest dtype of the draw's kind."""
    *stack, m, n = shape
    u, v = (orthonormal(g, (*stack, size, min(m, n))) for size in (m, n))
    return (u * values) @ adjoint(v)


def hermitian(g: Draw, shape: Shape, values: np.ndarray) -> np.ndarray:
    v = orthonormal(g, shape)
    x = (v * values) @ adjoint(v)
    return (x + adjoint(x)) / 2


def apart(count: int) -> np.ndarray:
    """Values whose ratios, gaps and product are all moderate."""
    return np.geomspace(1.5, 1 / 1.5, count)


# ---- Arguments. The matrices are well conditioned. ----


def sizes(g: Draw, square: bool, empty: bool = True) -> Shape:
    *stack, m, n = g.shape(2, 4, empty)
    m, n = min(m, 20), min(n, 20)
    return *(min(size, 300) for size in stack), *(
        (max(m, n) * (m * n > 0),) * 2 if square else (m, n)
    )


def matrices(g: Draw, square: bool = False, empty: bool = True) -> np.ndarray:
    shape = sizes(g, square, empty)
    if not is_inexact(g.dtype):
        return g.x(shape)
    return rounded(with_values(g, shape, apart(min(shape[-2:]))), g.dtype)


def definite(g: Draw) -> np.ndarray:
    shape = sizes(g, True)
    return rounded(hermitian(g, shape, apart(shape[-1])), g.dtype)


def system(g: Draw, a: np.ndarray) -> tuple:
    *stack, m, _ = a.shape
    stack = g.pick(g.within(stack), (2, *(g.pick(n, 3) if n == 1 else n for n in stack)))
    return a, g.other(g.pick((m,), (*stack, m, g.integer(0, 3)), (*stack, m, 1)))


def triangular_system(g: Draw) -> tuple:
    x = matrices(g, True)
    a = rounded(x.astype(normal(g, ()).dtype) / 2 + 2 * np.eye(x.shape[-1]), g.dtype)
    return *system(g, a), g.flag()


def tolerance(g: Draw, x: np.ndarray) -> object:
    """The default for 16 bits may be above some of the values."""
    given = g.pick(0.0, 0.01, rounded(np.full(g.within(x.shape[:-2]), 0.1), "float32"))
    return g.maybe(given) if x.itemsize > 2 else given


def vector_norm(g: Draw) -> tuple:
    order = g.pick(2.0, 2.0, 1.0, 0.0, 3.0, 1.5, 0.5, -1.0, -2.5, np.inf, -np.inf)
    x = g.array(empty=order != -np.inf)
    return x, g.maybe(g.axes(x)), g.flag(), order


def matrix_norm(g: Draw) -> tuple:
    order = g.pick(*ORDERS)
    return matrices(g, empty="minus" not in order), g.flag(), order


def cross(g: Draw) -> tuple:
    shape = list(g.shape())
    back = g.integer(1, len(shape) + 1)
    shape.insert(len(shape) + 1 - back, 3)
    after = [g.pick(size, size, 1) for size in shape[len(shape) + 1 - back :]]
    return g.x(tuple(shape)), g.other((*g.within(tuple(shape[:-back])), 3, *after)), -back


# These have results that are not unique, or read half of each matrix. See test_linalg.py.
FACTORISATIONS = {
    "cholesky": lambda g: (definite(g), g.flag()),
    "qr": lambda g: (matrices(g), g.flag()),
    "eigh": lambda g: (definite(g),),
    "eigvalsh": lambda g: (definite(g),),
    "eig": lambda g: (matrices(g, True),),
    "eigvals": lambda g: (matrices(g, True),),
    "svd": lambda g: (matrices(g), g.flag()),
}

# ---- Models ----


def in_doubles(model: Callable) -> Callable:
    """LAPACK has no long doubles."""

    def double(x: np.ndarray) -> np.ndarray:
        return x.astype({"f": np.float64, "c": np.complex128}.get(x.dtype.kind, x.dtype))

    return lambda *arguments: model(*mapped(double, arguments))


def solve_triangular(a: np.ndarray, b: np.ndarray, upper: bool) -> np.ndarray:
    return np.linalg.solve(np.triu(a) if upper else np.tril(a), b)


def pinv(x: np.ndarray, rtol: object) -> np.ndarray:
    return np.linalg.pinv(x, rtol=rtol)


def matrix_rank(x: np.ndarray, rtol: object) -> np.ndarray:
    if x.size == 0:
        return np.zeros(x.shape[:-2], np.int64)
    return np.linalg.matrix_rank(x, rtol=rtol)


def lstsq(a: np.ndarray, b: np.ndarray, rtol: object) -> tuple:
    return pinv(a, rtol) @ b, matrix_rank(a, rtol)


def norm_of_vectors(x: np.ndarray, axes: Shape | None, keep: bool, order: float) -> np.ndarray:
    sizes = np.abs(x)
    if order == np.inf:
        return np.max(sizes, axes, keepdims=keep, initial=0)
    if order == -np.inf:
        return np.min(sizes, axes, keepdims=keep)
    if order == 0:
        return np.sum(sizes != 0, axes, sizes.dtype, keepdims=keep)
    return np.sum(sizes**order, axes, keepdims=keep) ** (1 / sizes.dtype.type(order))


def norm_of_matrices(x: np.ndarray, keep: bool, order: str) -> np.ndarray:
    if x.size == 0:
        return np.sum(abs(x), (-2, -1), keepdims=keep)
    return np.linalg.matrix_norm(x, keepdims=keep, ord=ORDERS[order])
