"""Linear algebra by its residuals, on matrices that are hard or have no unique factors.

test_values.py compares the other ops with NumPy, on well-conditioned ones.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import pytest
from binding import STATUS, RillError, Scope, Tensor, listed
from draws import Draw, Shape
from matrices import ORDERS, adjoint, apart, hermitian, normal, with_values
from numerics import assert_same, limits, rounded, widened
from table import COMPLEXES, FLOATS, HALVES, promoted, real_part

Array = np.ndarray
FULL = ["float32", "float64", *COMPLEXES]
SQUARE = [
    (0, 0),
    (3, 0, 0),
    (0, 2, 2),
    (1, 1),
    (4, 1, 1),
    (2, 2),
    (2, 3, 4, 4),
    (19, 3, 3),
    (67, 67),
]
OBLONG = [(0, 3), (2, 3, 0), (1, 5), (5, 1), (3, 7, 4), (2, 1, 3, 6), (90, 33), (33, 90)]


def epsilon(dtype: str) -> float:
    return float(limits(dtype).eps)


def spectrum(kind: str, count: int, dtype: str) -> Array:
    """Descending. The ill-conditioned ones use up more than half of the dtype's digits."""
    return {
        "apart": apart(count),
        "ill": np.geomspace(1, epsilon(dtype) ** 0.6, count),
        "repeated": np.ones(count),
        "deficient": apart(count) * (np.arange(count) < count // 2),
        "zero": np.zeros(count),
        "huge": apart(count) * float(limits(dtype).max) ** 0.75,
        "tiny": apart(count) * float(limits(dtype).smallest_normal) ** 0.75,
    }[kind]


REGULAR = ["apart", "ill", "repeated", "huge", "tiny"]
ALL = [*REGULAR, "deficient", "zero"]


def problems(
    seeds: Callable, dtype: str, shapes: list[Shape], kinds: list[str], make: Callable = with_values
) -> Iterator[tuple[Draw, Array]]:
    for seed, (shape, kind) in seeds(itertools.product(shapes, kinds)):
        g = Draw(seed, dtype)
        yield g, rounded(make(g, shape, spectrum(kind, min(shape[-2:]), dtype)), dtype)


def wide(x: Tensor | Array) -> Array:
    """With room for the products of huge and of tiny values."""
    return widened(x.read() if isinstance(x, Tensor) else x, np.longdouble)


def size(x: Array) -> Array:
    """Of each matrix, as one that broadcasts."""
    return np.sqrt(np.sum(abs(wide(x)) ** 2, (-2, -1), keepdims=True))


def assert_small(residual: Array, scale: object, dtype: str) -> None:
    """As a backward stable method leaves it."""
    limit = epsilon(dtype) * (8 + max(residual.shape[-2:]) ** 0.5 * 2)
    assert np.all(size(residual) <= limit * scale), (size(residual) / scale / epsilon(dtype)).max()


def assert_product(got: Array, x: Array, dtype: str) -> None:
    assert got.shape == x.shape
    assert_small(got - wide(x), size(x), dtype)


def assert_orthonormal(v: Array, dtype: str) -> None:
    identity = np.eye(v.shape[-1])
    assert_small(adjoint(v) @ v - identity, size(identity), dtype)


def assert_values(got: Array, want: Array, x: Array, dtype: str) -> None:
    assert got.shape == want.shape
    assert_small((got - want)[..., None], size(x), dtype)


def in_doubles(x: Array) -> Array:
    return widened(x, np.float64)


def with_other_triangle(g: Draw, x: Array, upper: bool) -> Array:
    """`x` in one triangle, and numbers that must not be read in the other."""
    is_read = np.tri(x.shape[-1], dtype=bool)
    return np.where(is_read.T if upper else is_read, x, g.x(x.shape))


# ---- Factorisations ----


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("dtype", FULL)
def test_cholesky(s: Scope, seeds: Callable, dtype: str, upper: bool) -> None:
    for g, x in problems(seeds, dtype, SQUARE, REGULAR, hermitian):
        y = s.cholesky(g.put(s, with_other_triangle(g, x, upper)), upper)
        lower = adjoint(wide(y)) if upper else wide(y)
        diagonal = np.linalg.diagonal(lower)
        assert y.dtype == dtype and not np.triu(lower, 1).any()
        assert np.all(diagonal.real > 0) and not diagonal.imag.any()
        assert_product(lower @ adjoint(lower), x, dtype)


@pytest.mark.parametrize("complete", [False, True])
@pytest.mark.parametrize("dtype", FULL)
def test_qr(s: Scope, seeds: Callable, dtype: str, complete: bool) -> None:
    for g, x in problems(seeds, dtype, SQUARE + OBLONG, ALL):
        q, r = s.qr(g.put(s, x), complete)
        *stack, m, n = x.shape
        k = m if complete else min(m, n)
        assert (q.dtype, r.dtype) == (dtype, dtype)
        assert (q.shape, r.shape) == ((*stack, m, k), (*stack, k, n))
        assert not np.tril(r.read(), -1).any()
        assert_orthonormal(wide(q), dtype)
        assert_product(wide(q) @ wide(r), x, dtype)


@pytest.mark.parametrize("dtype", FULL)
def test_eigh(s: Scope, seeds: Callable, dtype: str) -> None:
    def indefinite(g: Draw, shape: Shape, values: Array) -> Array:
        return hermitian(g, shape, values * g.rng.choice([-1, 1], values.shape))

    for g, x in problems(seeds, dtype, SQUARE, ALL, indefinite):
        given = g.put(s, with_other_triangle(g, x, False))
        values, vectors = s.eigh(given)
        assert vectors.dtype == dtype
        assert_orthonormal(v := wide(vectors), dtype)
        assert_product((v * wide(values)[..., None, :]) @ adjoint(v), x, dtype)
        for got in values, s.eigvalsh(given):
            assert got.dtype == real_part(dtype) and np.all(np.diff(got.read()) >= 0)
            assert_values(wide(got), np.linalg.eigvalsh(in_doubles(x)), x, dtype)


@pytest.mark.parametrize("dtype", FULL)
def test_eig(s: Scope, seeds: Callable, dtype: str) -> None:
    """Values alone are right if each makes the matrix singular, and they add up to its trace."""
    for g, x in problems(seeds, dtype, SQUARE[:-1] + [(24, 24)], ALL):
        values, vectors = s.eig(given := g.put(s, x))
        alone = s.eigvals(given)
        assert {values.dtype, vectors.dtype, alone.dtype} == {promoted(dtype, "complex64")}
        assert (values.shape, alone.shape, vectors.shape) == (x.shape[:-1], x.shape[:-1], x.shape)
        v = wide(vectors)
        assert_small(wide(x) @ v - v * wide(values)[..., None, :], 2 * size(x), dtype)
        np.testing.assert_allclose(np.sum(abs(v) ** 2, -2), 1, rtol=16 * epsilon(dtype))
        if x.size:
            shifts = in_doubles(alone.read())[..., None, None] * np.eye(x.shape[-1])
            least = np.linalg.svdvals(in_doubles(x)[..., None, :, :] - shifts)[..., -1]
            assert_values(least, 0 * least, 2 * wide(x), dtype)
            total = wide(alone).sum(-1, keepdims=True)
            assert_values(total, np.linalg.trace(wide(x))[..., None], 4 * wide(x), dtype)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("dtype", FULL)
def test_svd(s: Scope, seeds: Callable, dtype: str, full: bool) -> None:
    for g, x in problems(seeds, dtype, SQUARE + OBLONG, ALL):
        u, values, vh = s.svd(given := g.put(s, x), full)
        *stack, m, n = x.shape
        k = min(m, n)
        assert (u.dtype, vh.dtype) == (dtype, dtype)
        assert (u.shape, vh.shape) == ((*stack, m, m if full else k), (*stack, n if full else k, n))
        assert_orthonormal(wide(u), dtype)
        assert_orthonormal(adjoint(wide(vh)), dtype)
        product = (wide(u)[..., :k] * wide(values)[..., None, :]) @ wide(vh)[..., :k, :]
        # LAPACK's iteration drops elements of up to 50 epsilons.
        assert_small(product - wide(x), 8 * size(x), dtype)
        for got in values, s.svdvals(given):
            assert got.dtype == real_part(dtype) and np.all(np.diff(got.read()) <= 0)
            assert_values(wide(got), np.linalg.svdvals(in_doubles(x)), x, dtype)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("op", ["cholesky", "qr", "eigh", "eigvalsh", "eig", "eigvals", "svd"])
def test_16_bits_are_float32_rounded(s: Scope, op: str, dtype: str) -> None:
    x = rounded(hermitian(Draw(1, dtype), (3, 4, 4), apart(4)), dtype)
    flags = (False,) * (op in ("cholesky", "qr", "svd"))
    results = (listed(s.call(op, a, *flags)) for a in (x, x.astype(np.float32)))
    for got, want in zip(*results, strict=True):
        assert_same(got.read(), rounded(want.read(), dtype if want.dtype in FLOATS else want.dtype))


# ---- Solvers ----


def right_sides(g: Draw, a: Array) -> Iterator[Array]:
    """A vector, one matrix for the whole stack, one for each, and several for each."""
    *stack, m, _ = a.shape
    several = (2, *(3 if n == 1 else n for n in stack))
    for shape in (m,), (m, 0), (m, 2), (*stack, m, 5), (*several, m, 2):
        yield g.x(shape)


def as_columns(a: Array, b: Array, x: Tensor) -> tuple[Array, Array]:
    """The right-hand sides and the solutions, after a check of the shape."""
    columns = b.shape[1:][-1:]
    assert x.shape == (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-1], *columns)
    assert x.dtype == a.dtype.name
    return (wide(b), wide(x)) if columns else (wide(b)[:, None], wide(x)[..., None])


def assert_solves(a: Array, b: Array, x: Tensor) -> None:
    b, solution = as_columns(a, b, x)
    assert_small(wide(a) @ solution - b, size(a) * size(solution), x.dtype)


@pytest.mark.parametrize("dtype", FULL)
def test_solve_and_inv(s: Scope, seeds: Callable, dtype: str) -> None:
    for g, a in problems(seeds, dtype, [*SQUARE, (2, 1, 5, 5), (1, 3, 2, 2)], REGULAR):
        for b in right_sides(g, a):
            assert_solves(a, b, s.solve(g.put(s, a), g.put(s, b)))
        assert_solves(a, np.eye(a.shape[-1]), s.inv(g.put(s, a)))


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("dtype", FULL)
def test_solve_triangular(s: Scope, seeds: Callable, dtype: str, upper: bool) -> None:
    def triangular(g: Draw, shape: Shape, values: Array) -> Array:
        r = np.linalg.qr(with_values(g, shape, values))[1] * np.sign(normal(g, shape[-1:]))
        return r if upper else r.mT

    for g, a in problems(seeds, dtype, [*SQUARE, (2, 1, 5, 5)], REGULAR, triangular):
        for b in right_sides(g, a):
            given = g.put(s, with_other_triangle(g, a, upper))
            assert_solves(a, b, s.solve_triangular(given, g.put(s, b), upper))


@pytest.mark.parametrize("dtype", FULL)
def test_least_squares(s: Scope, seeds: Callable, dtype: str) -> None:
    """The singular values that are kept are of one size, so the results are well determined."""
    kinds = ["apart", "repeated", "huge", "tiny", "deficient", "zero"]
    for g, a in problems(seeds, dtype, [*SQUARE, *OBLONG, (2, 40, 6)], kinds):
        rtol = max(a.shape[-2:]) * epsilon(dtype)
        inverse = wide(np.linalg.pinv(in_doubles(a), rtol=rtol))
        rank = np.rint(np.linalg.trace(inverse @ wide(a)).real).astype(np.int64)
        got = s.pinv(g.put(s, a), None)
        assert (got.dtype, got.shape) == (dtype, a.mT.shape)
        assert_small(wide(got) - inverse, 4 * size(inverse), dtype)
        assert_same(s.matrix_rank(g.put(s, a), None).read(), np.asarray(rank))
        for b in right_sides(g, a):
            x, found = s.lstsq(g.put(s, a), g.put(s, b), None)
            b, solution = as_columns(a, b, x)
            assert_small(solution - inverse @ b, 4 * size(inverse) * size(b), dtype)
            assert_same(found.read(), np.asarray(rank))


@pytest.mark.parametrize("dtype", FULL)
def test_ill_conditioned_least_squares(s: Scope, seeds: Callable, dtype: str) -> None:
    """The normal equations, or a product with the pseudo-inverse, would leave more."""
    for g, a in problems(seeds, dtype, [(9, 4), (3, 4, 9), (40, 30), (2, 300, 7)], ["ill"]):
        b = rounded(in_doubles(a) @ normal(g, (a.shape[-1], 2)), dtype)
        x, rank = s.lstsq(a, b, None)
        assert_solves(a, b, x)
        assert np.all(rank.read() == min(a.shape[-2:]))


@pytest.mark.parametrize("rows", [2, 4, 30])
@pytest.mark.parametrize("dtype", FULL)
def test_least_squares_names_a_bad_right_side(s: Scope, dtype: str, rows: int) -> None:
    a, b = (Draw(seed, dtype).x((2, 3, rows, 3)) for seed in (1, 2))
    for value, fault in (np.nan, "a NaN"), (np.inf, "an infinity"):
        b[1, 2, 1, 0] = value
        for result in s.lstsq(a, b, None):
            with pytest.raises(RillError, match=rf"right-hand side at \[1, 2\] .* holds {fault}"):
                result.eval()


@pytest.mark.parametrize("dtype", FULL)
def test_a_tolerance_for_each_matrix(s: Scope, dtype: str) -> None:
    g = Draw(2, dtype)
    a = rounded(with_values(g, (2, 4, 6, 4), np.array([8, 2, 0.5, 0.125])), dtype)
    rtol, b = np.array([0.01, 0.03, 0.1, 0.5]), g.x((3, 1, 1, 6, 2))
    inverse = np.linalg.pinv(in_doubles(a), rtol=rtol)
    x, rank = s.lstsq(a, b, rtol)
    for got in rank, s.matrix_rank(a, rtol):
        assert got.read().tolist() == [[4, 3, 2, 1]] * 2
    assert_small(wide(s.pinv(a, rtol)) - inverse, 64 * size(inverse), dtype)
    assert_small(wide(x) - inverse @ b, 64 * size(inverse) * size(b), dtype)


# ---- Determinants ----


@pytest.mark.parametrize("dtype", FULL)
def test_determinants(s: Scope, seeds: Callable, dtype: str) -> None:
    for g, x in problems(seeds, dtype, SQUARE, ["apart", "repeated", "huge", "tiny"]):
        sign, logarithm = (wide(y) for y in s.slogdet(g.put(s, x)))
        want = np.linalg.slogdet(in_doubles(x))
        error = 8 * (1 + x.shape[-1]) * epsilon(dtype)
        np.testing.assert_allclose(sign, want.sign, rtol=0, atol=error)
        np.testing.assert_allclose(logarithm, want.logabsdet, rtol=error, atol=error)
        if np.all(abs(want.logabsdet) < 1):
            got = s.det(g.put(s, x)).read()
            np.testing.assert_allclose(got, np.linalg.det(in_doubles(x)), rtol=error)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 9, 70])
@pytest.mark.parametrize("dtype", FULL)
def test_a_singular_determinant_is_0(s: Scope, dtype: str, n: int) -> None:
    x = Draw(n, dtype).x((3, n, n))
    x[1, :, n // 2] = 0
    sign, logarithm = (y.read() for y in s.slogdet(x))
    assert (s.det(x).read()[1], sign[1], logarithm[1]) == (0, 0, -np.inf)
    assert np.isfinite(logarithm[[0, 2]]).all()


# ---- Faults ----

FACTORISING = {
    "cholesky": (False,),
    "qr": (False,),
    "svd": (False,),
    "solve": (1.0,),
    "solve_triangular": (1.0, True),
    "lstsq": (1.0, None),
    "pinv": (None,),
    "matrix_rank": (None,),
    "matrix_power": (-2,),
    "matrix_norm": (False, "norm_two"),
    **dict.fromkeys(["eigh", "eigvalsh", "eig", "eigvals", "svdvals", "inv", "det", "slogdet"], ()),
}


def assert_fails_at(s: Scope, op: str, x: Array, place: str, cause: str) -> None:
    rest = [
        np.ones(x.shape[-1], x.dtype) if a == 1.0 and a is not True else a for a in FACTORISING[op]
    ]
    for result in listed(s.call(op, x, *rest)):
        with pytest.raises(RillError, match=rf"\b{op}\b.*{cause}") as error:
            result.eval()
        assert place in str(error.value) and error.value.status == STATUS["err_invalid"]


@pytest.mark.parametrize("op", FACTORISING)
@pytest.mark.parametrize("dtype", FULL)
def test_a_matrix_that_is_not_finite_is_named(
    s: Scope, seeds: Callable, dtype: str, op: str
) -> None:
    for seed, (n, value) in seeds(itertools.product([1, 3, 20], [np.nan, -np.inf])):
        g = Draw(seed, dtype)
        x = rounded(hermitian(g, (2, 3, n, n), apart(n)), dtype)
        x[1, 2, g.integer(0, n - 1), g.integer(0, n - 1)] = value
        assert_fails_at(s, op, x, "[1, 2]", "NaN" if np.isnan(value) else "infinity")


@pytest.mark.parametrize("op", ["cholesky", "solve", "solve_triangular", "inv", "matrix_power"])
@pytest.mark.parametrize("dtype", FULL)
def test_a_singular_matrix_is_named(s: Scope, seeds: Callable, dtype: str, op: str) -> None:
    for seed, n in seeds([1, 2, 4, 20]):
        x = rounded(hermitian(Draw(seed, dtype), (2, 3, n, n), apart(n)), dtype)
        x[1, 0, -1, :] = x[1, 0, :, -1] = 0
        assert_fails_at(s, op, x, "[1, 0]", "definite" if op == "cholesky" else "singular")


@pytest.mark.parametrize(
    "op", ["eigh", "eigvalsh", "eig", "eigvals", "svd", "svdvals", "lstsq", "pinv", "matrix_rank"]
)
@pytest.mark.parametrize("dtype", FULL)
def test_values_that_do_not_fit_are_named(s: Scope, dtype: str, op: str) -> None:
    """Beside an infinite singular value, all would count as 0."""
    x = np.ones((2, 3, 3), dtype)
    x[1] = limits(dtype).max / 2
    assert_fails_at(s, op, x, "[1]", "overflows")


@pytest.mark.parametrize("n", [2, 20])
@pytest.mark.parametrize("dtype", FULL)
def test_a_denormal_pivot_is_singular_at_any_order(s: Scope, dtype: str, n: int) -> None:
    x = np.array([np.eye(n), np.eye(n) * float(limits(dtype).smallest_normal) / 2], dtype)
    for op in "solve", "solve_triangular":
        assert_fails_at(s, op, x, "[1]", "singular")


@pytest.mark.parametrize("op", ["solve", "solve_triangular", "inv"])
@pytest.mark.parametrize("dtype", COMPLEXES)
def test_a_pivot_with_no_reciprocal_is_named(s: Scope, dtype: str, op: str) -> None:
    x = np.array([np.eye(2), np.eye(2) * (0.6 + 0.6j) * float(limits(dtype).max)], dtype)
    assert_fails_at(s, op, x, "[1]", "overflows")


# ---- Norms ----


@pytest.mark.parametrize("order", [2.0, 1.0, 3.0, 1.5, 40.0, 300.0, 0.5, -1.0, -2.0, -300.0])
@pytest.mark.parametrize("dtype", [*FLOATS, *COMPLEXES])
def test_norms_that_fit_are_found(s: Scope, dtype: str, order: float) -> None:
    """Each row has a size of its own, up to the ends of the range. So have the gradients."""
    info = limits(dtype)
    scales = np.geomspace(float(info.smallest_normal) * 64, float(info.max) / 64, 41)
    g = Draw(3, dtype)
    x = rounded(
        np.sign(normal(g, (41, 5))) * g.rng.uniform(0.5, 1, (41, 5)) * scales[:, None], dtype
    )
    sizes = abs(wide(x)) / scales[:, None]
    want = np.sum(sizes**order, -1, keepdims=True) ** (1 / np.longdouble(order))
    y = s.vector_norm(watched := s.watch(x), (-1,), True, order)
    error = epsilon(dtype) * (1 if dtype in HALVES else 8)
    np.testing.assert_allclose(wide(y), want * scales[:, None], rtol=error)
    slopes = np.sign(wide(x)) * (sizes / want) ** (order - 1)
    got = wide(s.grad(y, [watched])[0])
    np.testing.assert_allclose(got, slopes, rtol=error * (2 + abs(order)), atol=error)


@pytest.mark.parametrize("dtype", FULL)
def test_a_length_is_as_exact_as_its_plain_formula(s: Scope, dtype: str) -> None:
    scales = 2.0 ** np.array([[[-140]], [[0]], [[120]]])
    x = rounded(np.array([[3, 4, 0], [5, 0, -12], [2, 3, 6], [0, 0, 0]]) * scales, dtype)
    want = rounded(np.array([5, 13, 7, 0]) * scales[..., 0], real_part(dtype))
    assert_same(s.vector_norm(x, (-1,), False, 2.0).read(), want)


@pytest.mark.parametrize("order", [order for order in ORDERS if "minus" not in order])
@pytest.mark.parametrize("dtype", FULL)
def test_matrix_norms_of_any_size(s: Scope, seeds: Callable, dtype: str, order: str) -> None:
    for g, x in problems(seeds, dtype, [(1, 1), (2, 5, 3)], ["huge", "tiny", "zero"]):
        scale = np.maximum(size(x), 1e-300)
        want = (
            np.linalg.matrix_norm(in_doubles(x / scale), keepdims=True, ord=ORDERS[order]) * scale
        )
        got = wide(s.matrix_norm(g.put(s, x), True, order))
        np.testing.assert_allclose(got, want, rtol=16 * epsilon(dtype))
