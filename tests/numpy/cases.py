"""For each op: how to draw valid arguments, what it should give, and how closely."""

import math
from collections.abc import Callable
from typing import NamedTuple

import elementwise
import matrices
import models
import numpy as np
import transforms
import windows
from binding import STORAGE, listed
from draws import Draw, Shape
from models import OPEN
from numerics import rounded
from table import COMPLEXES, DTYPES, is_inexact
from test_random import dropout


class Case(NamedTuple):
    draw: Callable[[Draw], tuple]
    model: Callable
    ulps: float = 0
    # The size that the ulps are of, from the arguments. Without it, that of each result.
    scale: Callable | None = None


def summing(draw: Callable, model: Callable, ulps: float = 16) -> Case:
    """The error of a sum goes with the sum of the sizes of its terms."""

    def sizes(a: object) -> object:
        if isinstance(a, list):
            return [sizes(x) for x in a]
        return (
            np.nan_to_num(abs(a), posinf=0)
            if isinstance(a, np.ndarray) and a.dtype.kind in "fc"
            else a
        )

    return Case(draw, model, ulps, lambda *arguments: model(*map(sizes, arguments)))


def near_one(draw: Callable, model: Callable, ulps: float = 32) -> Case:
    """For results that are differences of values near 1."""
    return Case(draw, model, ulps, lambda *_: 1.0)


def solving(draw: Callable, model: Callable) -> Case:
    """For well-conditioned matrices. An error goes with the largest element of the result."""
    model = matrices.in_doubles(model)
    return Case(draw, model, 64, lambda *a: np.abs(listed(model(*a))[0]).max(initial=1))


def resized(shape: Shape, axis: int, size: int) -> Shape:
    return tuple(size if i == axis % len(shape) else old for i, old in enumerate(shape))


# ---- Arguments ----


def one(g: Draw) -> tuple:
    x = g.array()
    return (np.broadcast_to(g.x(g.within(x.shape)), x.shape) if g.integer(0, 5) == 0 else x,)


def two(g: Draw) -> tuple:
    shape = g.shape()
    pair = g.x(g.within(shape) if g.flag() else shape), g.other(g.within(shape))
    return pair[:: g.pick(1, -1)]


def along(g: Draw, empty: bool = True) -> tuple:
    return (x := g.array(1, empty=empty)), g.axis(x)


def over(g: Draw, empty: bool = True) -> tuple:
    return (x := g.array(empty=empty)), g.maybe(g.axes(x)), g.flag()


def factors(g: Draw, x: np.ndarray, *rest: object) -> tuple:
    """Of sizes whose long products stay in range."""
    if is_inexact(g.dtype) and x.size > 30:
        wide = x.astype(np.complex128 if g.dtype in COMPLEXES else np.float64)
        x = rounded(
            np.where(
                np.isfinite(wide) & (wide != 0),
                wide / abs(wide) * (1 + g.rng.normal(size=x.shape) / x.size),
                wide,
            ),
            g.dtype,
        )
    return x, *rest


def reshape(g: Draw) -> tuple:
    x = one(g)[0]
    dims = g.rng.permutation([*x.shape, 1]).tolist() if g.flag() else [*x.shape, 1]
    cut = g.integer(0, len(dims))
    return x, (*dims[:cut], -1 if x.size and g.flag() else math.prod(dims[cut:]))


def slicing(g: Draw) -> tuple:
    x, axis = along(g)
    ends = [
        g.pick(OPEN, g.integer(-9, 9), g.integer(-x.size, x.size), 2**63 - 1, OPEN + 1)
        for _ in "ab"
    ]
    return x, axis, *ends, g.pick(1, 1, -1, -1, 2, -3, OPEN, 2**63 - 1, OPEN + 1)


def bitcast(g: Draw) -> tuple:
    x = g.array()
    fits = [
        d
        for d in ("uint8", "int16", "uint32", "uint64", "float32", "complex128")
        if x.nbytes % STORAGE[d].itemsize == 0
    ]
    dtype = g.pick(
        *(d for d in fits if STORAGE[d] != x.dtype or d == g.dtype),
        *["int8"] * (g.dtype == "quint8"),
    )
    return (
        x,
        dtype,
        x.shape
        if STORAGE[dtype].itemsize == x.itemsize
        else (x.nbytes // STORAGE[dtype].itemsize,),
    )


def concat(g: Draw) -> tuple:
    x, axis = along(g)
    return [
        x,
        *(g.other(resized(x.shape, axis, g.integer(0, 3))) for _ in range(g.integer(0, 3))),
    ], axis


def pad(g: Draw) -> tuple:
    x = g.array()
    count = g.integer(0, min(x.ndim, 2))
    how = g.pick("constant", *("edge", "reflect", "wrap") * (x.size > 0))
    most = 9 if x.size < 500 else 1
    widths = [tuple(g.integer(0, most) for _ in range(count)) for _ in "ab"]
    return x, *widths, f"pad_{how}", g.number()


def take(g: Draw) -> tuple:
    x, axis = along(g)
    n = x.shape[axis]
    shape = (0,) if n == 0 else g.pick((), (3,), (2, 1, 2), (0,), (n + 1,))
    return x, g.indices(shape, -n, n), axis


def take_along_axis(g: Draw, spreads: bool = True) -> tuple:
    x, axis = along(g)
    n = x.shape[axis]
    shape = [g.pick(size, size, 2 if size == 1 and spreads else 1) for size in x.shape]
    return x, g.indices(resized(shape, axis, n and g.pick(1, 3, n + 1)), -n, n), axis


def scatter_add(g: Draw) -> tuple:
    x, indices, axis = take_along_axis(g, spreads=False)
    count = indices.shape[axis]
    indices = g.indices((count,), -x.shape[axis], x.shape[axis]) if g.flag() else indices
    return x, indices, g.other(g.within(resized(x.shape, axis, count))), axis


def slice_update(g: Draw) -> tuple:
    arguments = slicing(g)
    return *arguments, g.x(g.within(models.sliced(*arguments).shape))


def narrow_at(g: Draw) -> tuple:
    x, axis = along(g)
    start, stop = sorted(g.integer(0, x.shape[axis]) for _ in "ab")
    return x, axis, np.array(start, g.pick("int64", "uint32")), stop - start


def update_at(g: Draw) -> tuple:
    x, axis, start, length = narrow_at(g)
    return x, axis, start, g.x(resized(x.shape, axis, length))


def scatter(g: Draw) -> tuple:
    x, indices, updates, axis = scatter_add(g)
    return x, indices, g.x(np.shape(updates)), axis


def searchsorted(g: Draw) -> tuple:
    x = g.array(1, 1)
    values = g.pick(g.other(g.shape()), x[:50].copy())
    order = models.argsort(x.astype(np.float64) if is_inexact(g.dtype) else x, 0, False)
    return (x, values, g.flag(), order) if g.flag() else (x[order], values, g.flag(), None)


def diff(g: Draw) -> tuple:
    x, axis = along(g)
    ends = [g.pick(None, g.x(resized(x.shape, axis, g.integer(0, 2)))) for _ in "ab"]
    return x, axis, g.pick(1, 1, 2, 3, 9), *ends


def matmul(g: Draw) -> tuple:
    *batch, m, k, n = g.shape(3, 5) if g.form != "huge" else g.pick((131, 67, 515), (3, 70001, 2))
    a, b = (*g.within(batch), m, k), (*g.within(batch), k, n)
    return g.x(g.pick(a, a, a, (k,))), g.other(g.pick(b, b, b, (k,)))


def tensordot(g: Draw) -> tuple:
    a = g.array()
    axes = g.axes(a)
    dims = [*(a.shape[axis] for axis in axes), *g.pick((), (2,), (1, 3))]
    order = g.rng.permutation(len(dims))
    return (
        a,
        g.other(tuple(dims[i] for i in order)),
        axes,
        tuple(np.argsort(order)[: len(axes)].tolist()),
    )


def vecdot(g: Draw) -> tuple:
    a = g.array(1)
    back = g.integer(1, a.ndim)
    return a, g.other(g.within(a.shape, back)), -back


SUBSCRIPTS = """ij,jk->ik ij,jk bij,bjk->bik ii ii->i iji->j ij->ji ij-> ,i->i i,i i,j ij,ij->j
    Ai,ai ij,jk,kb->ib ij,kj,bj->jb ...ij,...jk i...,i...->... ...ii->...i i...j,j->i... ij,k->ki
    iij,jkk->ik ijk,kji-> i,i,i->i"""


def einsum(g: Draw) -> tuple:
    subscripts = g.pick(*SUBSCRIPTS.split(), " ij , j -> i ")
    sizes = dict(zip("ijkbAa", (*(min(size, 40) for size in g.shape(3, 3)), 2, 3, 2), strict=True))
    shapes = [
        sum((g.within((2, 3)) if c == "." else (sizes[c],) for c in term.strip()), ())
        for term in subscripts.replace("...", ".").split("->")[0].split(",")
    ]
    return subscripts, [g.x(shapes[0]), *map(g.other, shapes[1:])]


def norm(g: Draw, extras: int) -> tuple:
    x = g.array(1)
    return x, *(g.maybe(g.other(g.within(x.shape))) for _ in range(extras)), g.pick(0.01, 0.5)


def cross_entropy(g: Draw) -> tuple:
    x = g.array(1)
    if x.shape[-1] and g.flag():
        return x, g.indices(x.shape[:-1], 0, x.shape[-1])
    return x, rounded(g.rng.random(x.shape) / max(x.shape[-1], 1), g.partner)


def attention(g: Draw) -> tuple:
    *batch, queries, keys, depth = (min(size, 600) for size in g.shape(3, 5))
    q = g.x((*batch, queries, depth))
    k, v = g.other((*g.within(batch), keys, depth)), g.x((*g.within(batch), keys, g.integer(1, 3)))
    shape = g.within((*batch, queries, keys))
    barred = rounded(
        np.where(g.rng.random(shape) < 0.3, -np.inf, g.rng.normal(size=shape)), g.dtype
    )
    return (
        q,
        k,
        v,
        g.pick(None, g.x(shape, "bool"), barred),
        g.flag(),
        g.pick(0.0, 0.0, 0.5 / max(depth, 1)),
    )


def cached_attention(g: Draw) -> tuple:
    q, k, v, *rest = attention(g)
    length = g.rng.integers(0, k.shape[-2] + 1, g.within(q.shape[:-2]))
    return q, k, v, np.asarray(length, g.pick("int64", "int32", "uint16")), *rest


def sweep(g: Draw, pools: bool) -> tuple:
    """An image's size, a window's, and how it moves."""
    size = g.integer(1, 3), g.integer(1, 3)
    window = {key: (g.integer(1, 2), g.integer(1, 3)) for key in ("stride", "dilation") if g.flag()}
    window["padding"] = tuple(g.integer(0, n // 2 if pools else 3) for n in size)
    more = {"least": 0, "long": 30, "huge": 200}.get(g.form, 4)
    image = [
        (n - 1) * d + 1 + g.integer(more // 2, more)
        for n, d in zip(size, window.get("dilation", (1, 1)), strict=True)
    ]
    return image, size, g.maybe(window)


def conv2d(g: Draw) -> tuple:
    image, size, window = sweep(g, False)
    groups = window.setdefault("groups", g.integer(1, 2)) if window else 1
    n, channels, outputs = (min(size, 2) for size in g.shape(3, 3))
    weights = g.other((outputs * groups, channels, *size))
    return g.x((n, channels * groups, *image)), weights, g.maybe(g.x((outputs * groups,))), window


def pool(g: Draw) -> tuple:
    image, size, window = sweep(g, True)
    return g.x((*(min(n, 2) for n in g.shape(0, 2)), *image)), *size, window


def arange(g: Draw) -> tuple:
    if is_inexact(g.dtype):
        return g.dtype, g.pick(0.0, -1.5, 0.1), float(g.pick(*g.shape(1))), g.pick(1.0, 0.3, -0.25)
    return (
        g.dtype,
        float(g.integer(0, 127)),
        float(g.integer(0, 127)),
        g.pick(1.0, 7.0, -1.0, -50.0, 300.0),
    )


# ---- The table ----

CASES = {
    name: Case(two if name in elementwise.BINARY else one, model, elementwise.ULPS.get(name, 0))
    for name, model in elementwise.REFERENCES.items()
}
CASES |= {
    "reciprocal": Case(
        lambda g: (x if is_inexact(g.dtype) else np.where((x == 0), 1, x) for x in one(g)),
        CASES["reciprocal"].model,
    ),
    "pow": CASES["pow"]._replace(draw=lambda g: elementwise.allowed("pow", two(g))),
    "where": Case(
        lambda g: (g.x(g.within(np.broadcast(*(ab := two(g))).shape), "bool"), *ab), np.where
    ),
    "clip": Case(
        lambda g: (x := g.array(), *(g.maybe(g.other(g.within(x.shape))) for _ in "ab")),
        elementwise.clip,
    ),
    "astype": Case(
        lambda g: (
            *one(g),
            g.pick(
                *(
                    COMPLEXES
                    if g.dtype in COMPLEXES
                    else [
                        d
                        for d in DTYPES
                        if d[0] != "q" and (STORAGE[d] != STORAGE[g.dtype] or d == g.dtype)
                    ]
                )
            ),
        ),
        models.cast,
    ),
    # Creation
    "full": Case(
        lambda g: (g.dtype, g.shape(), g.number()),
        lambda d, shape, v: models.cast(np.full(shape, v), d),
    ),
    "full_like": Case(lambda g: (g.array(), g.number()), np.full_like),
    "zeros": Case(lambda g: (g.dtype, g.shape()), lambda d, shape: np.zeros(shape, STORAGE[d])),
    "ones": Case(lambda g: (g.dtype, g.shape()), lambda d, shape: np.ones(shape, STORAGE[d])),
    "empty": Case(lambda g: (g.dtype, g.shape()), lambda d, shape: np.zeros(shape, STORAGE[d])),
    "zeros_like": Case(one, np.zeros_like),
    "ones_like": Case(one, np.ones_like),
    "empty_like": Case(one, np.zeros_like),
    "arange": Case(arange, models.arange, 2, lambda *_: 2.0),
    "linspace": Case(
        lambda g: (
            g.dtype,
            g.pick(0.0, -3.3),
            g.pick(1.0, 0.0, -7.0),
            math.prod(g.shape()),
            g.flag(),
        ),
        lambda d, *rest: np.linspace(*rest, dtype=complex if d in COMPLEXES else float),
        2,
        lambda *_: 4.0,
    ),
    "eye": Case(
        lambda g: (g.dtype, *g.shape(2, 2), g.integer(-4, 4)),
        lambda d, *rest: np.eye(*rest, STORAGE[d]),
    ),
    # Views
    "reshape": Case(reshape, np.reshape),
    "broadcast_to": Case(lambda g: (g.x(g.within(shape := g.shape())), shape), np.broadcast_to),
    "broadcast_arrays": Case(
        lambda g: ([g.x(g.within(shape)) for shape in [g.shape()] * 3],),
        lambda xs: np.broadcast_arrays(*xs),
    ),
    "meshgrid": Case(
        lambda g: ([g.x((n,)) for n in g.shape(1)], g.flag()),
        lambda xs, xy: np.meshgrid(*xs, indexing="xy" if xy else "ij"),
    ),
    "permute_dims": Case(lambda g: (x := g.array(), g.axes(x, x.ndim)), np.permute_dims),
    "matrix_transpose": Case(lambda g: (g.array(2),), np.matrix_transpose),
    "moveaxis": Case(
        lambda g: (x := g.array(), axes := g.axes(x), g.axes(x, len(axes))), np.moveaxis
    ),
    "expand_dims": Case(lambda g: (x := g.array(), g.axis(x, 1)), np.expand_dims),
    "squeeze": Case(
        lambda g: (
            x := g.x(g.within(g.shape())),
            g.maybe(tuple(a for a in g.axes(x) if x.shape[a] == 1)),
        ),
        np.squeeze,
    ),
    "flip": Case(lambda g: over(g)[:2], np.flip),
    "slice": Case(slicing, models.sliced),
    "narrow": Case(
        lambda g: (*(xa := along(g)), *sorted(g.integer(0, xa[0].shape[xa[1]]) for _ in "ab")),
        models.sliced,
    ),
    "select": Case(
        lambda g: (*(xa := along(g, False)), g.integer(-(n := xa[0].shape[xa[1]]), n - 1)),
        lambda x, axis, i: np.take(x, i, axis),
    ),
    "unstack": Case(
        lambda g: (
            x := g.array(1, 4) if g.form in ("least", "empty", "small") else g.array(2),
            axis := g.axis(x) if x.size < 500 else int(np.argmin(x.shape)),
            x.shape[axis],
        ),
        lambda x, axis, _: np.unstack(x, axis=axis),
    ),
    "diagonal": Case(
        lambda g: (g.array(2), g.integer(-4, 4)), lambda x, k: np.linalg.diagonal(x, offset=k)
    ),
    "bitcast": Case(bitcast, lambda x, d, shape: np.frombuffer(x.tobytes(), d).reshape(shape)),
    # Joining, repeating and padding
    "concat": Case(concat, np.concat),
    "stack": Case(
        lambda g: (
            [x := g.array(), *(g.other(x.shape) for _ in range(g.integer(0, 2)))],
            g.axis(x, 1),
        ),
        np.stack,
    ),
    "roll": Case(
        lambda g: (
            x := g.array(1),
            g.pick(g.integer(-9, 9), g.integer(-9, 9), OPEN, 2**63 - 1),
            g.axis(x),
        ),
        lambda x, shift, axis: np.roll(x, shift % max(x.shape[axis], 1), axis),
    ),
    "tile": Case(
        lambda g: (*one(g), tuple(g.pick(0, 1, 1, 2, 2, 2, 3) for _ in range(g.integer(0, 3)))),
        np.tile,
    ),
    "repeat": Case(
        lambda g: (
            x := g.array(1),
            g.pick(2.0, g.indices(g.within((x.shape[axis := g.axis(x)],)), 0, 4)),
            axis,
        ),
        lambda x, n, axis: np.repeat(x, np.asarray(n).astype(int), axis),
    ),
    "pad": Case(pad, models.pad),
    "tril": Case(lambda g: (g.array(2), g.integer(-4, 4)), np.tril),
    "triu": Case(lambda g: (g.array(2), g.integer(-4, 4)), np.triu),
    # Indexing, sorting and searching
    "take": Case(take, lambda x, i, axis: np.take(x, i.astype(int), axis)),
    "take_along_axis": Case(
        take_along_axis, lambda x, i, axis: np.take_along_axis(x, i.astype(int), axis)
    ),
    "scatter_add": summing(scatter_add, models.scatter_add),
    "scatter": Case(scatter, models.scatter),
    "slice_update": Case(slice_update, models.slice_update),
    "narrow_at": Case(narrow_at, lambda x, axis, i, n: models.sliced(x, axis, int(i), int(i) + n)),
    "update_at": Case(
        update_at,
        lambda x, axis, i, y: models.slice_update(x, axis, int(i), int(i) + y.shape[axis], 1, y),
    ),
    "one_hot": Case(
        lambda g: (
            g.rng.integers(0, n := g.integer(1, 5), g.shape()).astype(STORAGE[g.dtype]),
            n,
            g.pick("bool", "int64", "uint32"),
        ),
        lambda i, n, d: np.eye(n, dtype=d)[i],
    ),
    "sort": Case(
        lambda g: (*along(g), g.flag()),
        lambda x, axis, down: np.take_along_axis(x, models.argsort(x, axis, down), axis),
    ),
    "argsort": Case(lambda g: (*along(g), g.flag()), models.argsort),
    "top_k": Case(
        lambda g: (x := g.array(1), g.integer(0, x.shape[axis := g.axis(x)]), axis), models.top_k
    ),
    "searchsorted": Case(
        searchsorted,
        lambda x, v, right, order: np.searchsorted(x, v, "right" if right else "left", order),
    ),
    "nonzero": Case(lambda g: (g.array(1),), lambda x: np.stack(np.nonzero(x))),
    "unique_values": Case(one, models.unique),
    "unique_counts": Case(one, lambda x: models.unique(x, 3)),
    "unique_inverse": Case(one, lambda x: models.unique(x, 2)),
    "unique_all": Case(one, lambda x: models.unique(x, 1, 2, 3)),
    # Reductions and scans
    "sum": summing(over, lambda x, axes, keep: np.sum(x, axes, keepdims=keep)),
    "mean": summing(over, models.mean),
    "prod": Case(
        lambda g: factors(g, *over(g)),
        lambda x, axes, keep: np.prod(x, axes, keepdims=keep),
        4,
        lambda x, axes, keep: (
            abs(y := np.prod(x, axes, keepdims=keep)) * (x.size / max(y.size, 1)) ** 0.5
        ),
    ),
    "max": Case(lambda g: over(g, False), lambda x, axes, keep: np.max(x, axes, keepdims=keep)),
    "min": Case(lambda g: over(g, False), lambda x, axes, keep: np.min(x, axes, keepdims=keep)),
    "any": Case(over, lambda x, axes, keep: np.any(x, axes, keepdims=keep)),
    "all": Case(over, lambda x, axes, keep: np.all(x, axes, keepdims=keep)),
    "count_nonzero": Case(over, lambda x, axes, keep: np.sum(x != 0, axes, keepdims=keep)),
    "argmax": Case(
        lambda g: (*along(g, False), g.flag()),
        lambda x, axis, keep: np.argmax(x, axis, keepdims=keep),
    ),
    "argmin": Case(
        lambda g: (*along(g, False), g.flag()),
        lambda x, axis, keep: np.argmin(x, axis, keepdims=keep),
    ),
    "array_equal": Case(
        lambda g: (x := g.array(), g.pick(x, x, x[None], g.other(x.shape))), np.array_equal
    ),
    "var": near_one(lambda g: (*over(g)[:2], g.pick(0.0, 1.0, 2.5), g.flag()), models.var),
    "std": near_one(
        lambda g: (*over(g)[:2], g.pick(0.0, 1.0, 2.5), g.flag()),
        lambda *a: np.sqrt(models.var(*a)),
    ),
    "logsumexp": near_one(over, models.logsumexp),
    "cumulative_sum": summing(
        lambda g: (*along(g), g.flag()),
        lambda x, axis, first: np.cumulative_sum(x, axis=axis, include_initial=first),
    ),
    "cumulative_prod": Case(
        lambda g: factors(g, *along(g), g.flag()),
        lambda x, axis, first: np.cumulative_prod(x, axis=axis, include_initial=first),
        4,
        lambda x, axis, first: (
            abs(np.cumulative_prod(x, axis=axis, include_initial=first)) * x.shape[axis] ** 0.5
        ),
    ),
    "diff": Case(
        diff,
        lambda x, axis, n, *ends: np.diff(
            np.concat([p for p in (ends[0], x, ends[1]) if p is not None], axis), n, axis
        ),
        4,
        lambda x, axis, n, *_: 2.0**n,
    ),
    # Products
    "matmul": summing(matmul, np.matmul),
    "tensordot": summing(tensordot, lambda a, b, *axes: np.tensordot(a, b, axes)),
    "vecdot": summing(vecdot, lambda a, b, axis: np.vecdot(a, b, axis=axis)),
    "einsum": summing(einsum, lambda text, xs: np.einsum(text, *xs)),
    "outer": Case(lambda g: (g.array(1, 1), g.other((g.integer(0, 3),))), np.linalg.outer, 4),
    "cross": near_one(matrices.cross, lambda a, b, axis: np.linalg.cross(a, b, axis=axis)),
    # Linear algebra, without matrices.FACTORISATIONS
    "svdvals": solving(lambda g: (matrices.matrices(g),), np.linalg.svdvals),
    "solve": solving(lambda g: matrices.system(g, matrices.matrices(g, True)), np.linalg.solve),
    "solve_triangular": solving(matrices.triangular_system, matrices.solve_triangular),
    "inv": solving(lambda g: (matrices.matrices(g, True),), np.linalg.inv),
    "lstsq": solving(
        lambda g: (*matrices.system(g, a := matrices.matrices(g)), matrices.tolerance(g, a)),
        matrices.lstsq,
    ),
    "pinv": solving(lambda g: (x := matrices.matrices(g), matrices.tolerance(g, x)), matrices.pinv),
    "matrix_rank": solving(
        lambda g: (x := matrices.matrices(g), matrices.tolerance(g, x)), matrices.matrix_rank
    ),
    "det": solving(lambda g: (matrices.matrices(g, True),), np.linalg.det),
    "slogdet": solving(lambda g: (matrices.matrices(g, True),), np.linalg.slogdet),
    "trace": summing(
        lambda g: (g.array(2), g.integer(-4, 4)), lambda x, k: np.linalg.trace(x, offset=k)
    ),
    "vector_norm": Case(matrices.vector_norm, matrices.norm_of_vectors, 16),
    "matrix_norm": solving(matrices.matrix_norm, matrices.norm_of_matrices),
    "matrix_power": solving(
        lambda g: (matrices.matrices(g, True), g.integer(-3 * is_inexact(g.dtype), 6)),
        np.linalg.matrix_power,
    ),
    # Fourier transforms
    **{
        op: Case(draw, model, 8, transforms.largest_term(model))
        for op, (draw, model) in transforms.rows().items()
    },
    "fftfreq": Case(transforms.draw_frequencies, lambda _, *rest: np.fft.fftfreq(*rest), 4),
    "rfftfreq": Case(transforms.draw_frequencies, lambda _, *rest: np.fft.rfftfreq(*rest), 4),
    "fftshift": Case(lambda g: over(g)[:2], lambda x, axes: transforms.shifted(x, axes, 1)),
    "ifftshift": Case(lambda g: over(g)[:2], lambda x, axes: transforms.shifted(x, axes, -1)),
    # Neural networks
    "softmax": Case(along, lambda x, axis: np.exp(models.log_softmax(x, axis)), 32),
    "log_softmax": near_one(along, models.log_softmax),
    "layer_norm": near_one(lambda g: norm(g, 2), models.layer_norm, 64),
    "rms_norm": near_one(lambda g: norm(g, 1), models.rms_norm),
    "dropout": Case(
        lambda g: (g.array(), np.array(g.integer(0, 2**62), np.uint64), g.pick(0.0, 0.1, 0.5, 1.0)),
        dropout,
        2,
    ),
    "cross_entropy": near_one(cross_entropy, models.cross_entropy),
    "attention": near_one(attention, models.attention, 64),
    "cached_attention": near_one(cached_attention, models.cached_attention, 64),
    "conv": summing(windows.draw_conv, windows.conv),
    "conv_transpose": summing(lambda g: windows.draw_conv(g, True), windows.conv_transpose),
    "max_pool": Case(windows.draw_pool, windows.max_pool),
    "argmax_pool": Case(windows.draw_pool, windows.argmax_pool),
    "avg_pool": summing(windows.draw_average, windows.avg_pool),
    "resize": Case(windows.draw_resize, windows.resize, 32, windows.resize_error),
    "conv2d": summing(conv2d, windows.conv),
    "max_pool2d": Case(pool, lambda x, h, w, window: windows.max_pool(x, (h, w), window)),
    "avg_pool2d": summing(pool, lambda x, h, w, window: windows.avg_pool(x, (h, w), window)),
}

# For the tests that need no model.
ARGUMENTS = {op: case.draw for op, case in CASES.items()} | matrices.FACTORISATIONS
