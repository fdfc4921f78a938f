"""Every op, in every dtype, against its model."""

import os
from collections.abc import Callable

import elementwise
import numpy as np
import pytest
import transforms
from binding import STATUS, STORAGE, RillError, Scope, Tensor, dtype_of, listed
from cases import ARGUMENTS, CASES
from draws import Draw, mapped, specials
from numerics import assert_close, assert_same, rounded, widened
from table import COMPLEXES, DTYPES, FLOATS, OPS, SIGNED, is_inexact, promoted, real_part
from test_histograms import BINNING
from test_quantized import DRAWS
from test_random import KEYED, MODELS

ON_DEVICE = os.environ.get("RILL_DEVICE", "cpu") not in ("", "cpu")
FORMS = ["least", "empty", "empty", *["small"] * 6, "long"]
BINARY = sorted(elementwise.BINARY)
UNARY = sorted(set(elementwise.REFERENCES) - {*BINARY, "where", "clip", "astype"})
# A factorisation refuses other values, and a transform spreads them in an order of its own.
TAKE_FINITE = {op for op, row in OPS.items() if row.family == "Linear algebra"}
TAKE_FINITE = TAKE_FINITE - {"trace", "vector_norm"} | set(transforms.rows())
UNWIDENED = {"bitcast", "astype", "nextafter"}


def accepted(ops: object) -> list[tuple[str, str]]:
    return [(op, dtype) for op in ops for dtype in OPS[op].dtypes]


def ulps_of(op: str, dtype: str) -> float:
    ulps = elementwise.COMPLEX_ULPS.get(op, 0) if dtype in COMPLEXES else 0
    return max(ulps, CASES[op].ulps, elementwise.ON_DEVICE.get(op, 0) * ON_DEVICE) * is_inexact(
        dtype
    )


def result_dtype(op: str, dtype: str, want: np.ndarray) -> str:
    """Of a result that the model computed wide."""
    if op in UNWIDENED:
        return dtype_of(want, dtype)
    if op == "complex" or want.dtype.kind == "c":
        return promoted(dtype, "complex64")
    if want.dtype.kind == "f" or dtype in ("int4", "uint4") and want.dtype == np.int8:
        return real_part(dtype)
    return dtype_of(want, dtype)


def check(op: str, dtype: str, arguments: tuple, results: object) -> None:
    """`dtype` is what the operands promote to."""
    case, ulps = CASES[op], ulps_of(op, dtype)
    if op == "nextafter":
        arguments = mapped(lambda x: rounded(widened(x), dtype), arguments)
    if op not in UNWIDENED:
        arguments = mapped(lambda x: widened(x, np.longdouble if ulps else np.float64), arguments)
    if op in BINARY:
        arguments = np.broadcast_arrays(*(x.astype(np.result_type(*arguments)) for x in arguments))
    for result, want in zip(listed(results), listed(case.model(*arguments)), strict=True):
        got, want = result.read(), np.asarray(want)
        assert result.dtype == result_dtype(op, dtype, want)
        if not ulps or not is_inexact(result.dtype):
            want = want if op in UNWIDENED else rounded(widened(want), result.dtype)
            assert_same(got, want, *arguments, zero_signs=op not in elementwise.EITHER_ZERO)
            continue
        scale = case.scale and np.nan_to_num(abs(np.asarray(case.scale(*arguments))), posinf=0)
        if op == "logaddexp":  # the term added to the maximum, and the rounding of its exponent
            gap = abs(np.subtract(*arguments))
            scale = np.nan_to_num((1 + gap) * np.exp(-gap))
        if op == "silu":  # the sigmoid becomes subnormal before the product does
            scale = np.minimum(abs(arguments[0]), 1e3) * np.finfo(promoted(dtype, "float32")).tiny
        if dtype in COMPLEXES and op in elementwise.FINITE_IF_COMPLEX:
            scale = 0
        assert_close(got, widened(want, np.longdouble), ulps, *arguments, scale=scale)


def values_for(op: str, dtype: str) -> str:
    """Which infinities meet in an einsum depends on how it is factored."""
    if (
        op in ("attention", "cached_attention", "einsum")
        or op in TAKE_FINITE
        or dtype in COMPLEXES
        and op in elementwise.FINITE_IF_COMPLEX
    ):
        return "tame"
    return "spiked" if CASES[op].ulps and op not in elementwise.REFERENCES else "wild"


def test_every_op_has_a_case() -> None:
    assert set(OPS) == set(ARGUMENTS) | set(MODELS) | set(KEYED) | set(DRAWS) | BINNING


@pytest.mark.parametrize(("op", "dtype"), accepted(CASES))
def test_op(s: Scope, seeds: Callable, op: str, dtype: str) -> None:
    dtypes = OPS[op].dtypes
    splits = dtype in ("float32", dtypes[len(op) % len(dtypes)])
    for seed, form in seeds(FORMS + ["huge"] * splits):
        g = Draw(seed, dtype, form, values_for(op, dtype))
        if g.integer(0, 3) == 0:
            g.mix_dtypes()
        arguments = tuple(CASES[op].draw(g))
        try:
            check(op, dtype, arguments, s.call(op, *mapped(lambda x, g=g: g.put(s, x), arguments)))
        except (AssertionError, RillError) as error:
            shown = mapped(lambda x: x if x.size < 9 else f"{x.dtype}{list(x.shape)}", arguments)
            raise AssertionError(f"{op}{tuple(shown)}: {error}") from error


def special_operands(op: str, dtype: str) -> np.ndarray:
    x = specials(dtype)
    if dtype in COMPLEXES and op in elementwise.FINITE_IF_COMPLEX:
        return x[np.isfinite(x) & (abs(x) > 0.1)]
    return x[x != 0] if op == "reciprocal" and not is_inexact(dtype) else x


@pytest.mark.parametrize(("op", "dtype"), accepted(UNARY + BINARY))
def test_special_values(s: Scope, op: str, dtype: str) -> None:
    x = special_operands(op, dtype)
    arguments = elementwise.allowed(op, (x[:, None], x) if op in BINARY else (x,))
    check(op, dtype, arguments, s.call(op, *(s.put(x, dtype) for x in arguments)))


@pytest.mark.parametrize(("op", "dtype"), accepted(BINARY))
def test_scalar_takes_the_dtype_it_meets(s: Scope, seeds: Callable, op: str, dtype: str) -> None:
    for seed, order in seeds([1, -1]):
        g = Draw(seed, dtype)
        x, number = g.array(), g.number() or 1.0
        if op == "pow" and dtype in SIGNED:
            x, number = np.asarray(np.maximum(x, ~x)), max(number, -1 - number)
        result = s.call(op, *(g.put(s, x), number)[::order])
        if dtype in ("float16", "bfloat16") and result.dtype != "bool" and op != "nextafter":
            wide = s.call(op, *(x.astype(np.float32), number)[::order])
            assert_same(result.read(), s.astype(wide, result.dtype).read())
        else:
            check(op, dtype, (x, rounded(np.array(number), dtype))[::order], result)


def test_scalars_alone_are_float32(s: Scope) -> None:
    assert_same(s.add(0.1, 0.2).read(), np.asarray(np.float32(0.1 + 0.2)))
    assert_same(s.where(np.array([True]), 0.1, 2.0).read(), np.float32([0.1]))


def of_scalars(s: Scope, x: np.ndarray) -> Tensor:
    return s.reshape(s.stack(x.ravel().tolist(), 0), x.shape)


# These take the dtype of a tensor of scalars to be float32.
FIXING = {"bitcast", "nextafter", "full_like", "zeros_like", "ones_like", "empty_like"}


@pytest.mark.parametrize(
    "op", sorted({op for op in ARGUMENTS if "float64" in OPS[op].dtypes} - FIXING)
)
def test_tensors_of_scalars_are_as_precise_as_float64(s: Scope, seeds: Callable, op: str) -> None:
    for seed, chance in seeds([1, 1, 0.5, 0.5, 0.5]):
        g = Draw(seed, "float64", "small", "tame")
        arguments = tuple(ARGUMENTS[op](g))
        coin = np.random.default_rng(seed)

        def put(x: np.ndarray, coin: np.random.Generator = coin, chance: float = chance) -> Tensor:
            is_weak = x.dtype == np.float64 and x.size and coin.random() < chance
            return of_scalars(s, x) if is_weak else s.put(x)

        results = zip(
            listed(s.call(op, *mapped(put, arguments))),
            listed(s.call(op, *mapped(s.put, arguments))),
            strict=True,
        )
        for got, want in results:
            got = s.astype(got, want.dtype).read()
            np.testing.assert_allclose(got, want.read(), rtol=1e-12, atol=1e-13, err_msg=str(seed))


@pytest.mark.parametrize("dtype", DTYPES)
def test_promotion(s: Scope, seeds: Callable, dtype: str) -> None:
    for seed, other in seeds(DTYPES):
        g, common = Draw(seed, dtype, values="wild"), promoted(dtype, other)
        a, b, mask = g.x((9,)), g.x((9,), other), g.x((9,), "bool")
        x, y = s.put(a, dtype), s.put(b, other)
        for op, given, passed in [
            ("where", (mask, a, b), (mask, x, y)),
            ("concat", ([a, b], 0), ([x, y], 0)),
            ("add", (a, b), (x, y)),
            ("less", (a, b), (x, y)),
        ]:
            if common in OPS[op].dtypes:
                check(op, common, given, s.call(op, *passed))
            elif not common:
                with pytest.raises(RillError, match=f"^{op}: {dtype} and {other} "):
                    s.call(op, *passed).eval()


@pytest.mark.parametrize("op", [op for op in ARGUMENTS if OPS[op].dtypes != DTYPES])
def test_other_dtypes_are_refused(s: Scope, op: str) -> None:
    good = OPS[op].dtypes[-1]
    for dtype in sorted(set(DTYPES) - set(OPS[op].dtypes)):
        arguments = mapped(
            lambda x, d=dtype: (
                s.put(np.ones(x.shape, STORAGE[d]), d) if x.dtype == STORAGE[good] else x
            ),
            [
                dtype if isinstance(a, str) and a == good else a
                for a in ARGUMENTS[op](Draw(1, good))
            ],
        )
        with pytest.raises(RillError, match=rf"^{op}: .*\b{dtype}\b") as error:
            listed(s.call(op, *arguments))[0].eval()
        assert error.value.status == STATUS["err_invalid"]


@pytest.mark.parametrize("dtype", FLOATS[:2])
@pytest.mark.parametrize("op", [op for op in UNARY if "float16" in OPS[op].dtypes])
def test_across_the_16_bit_floats(s: Scope, op: str, dtype: str) -> None:
    x = np.arange(0, 1 << 16, 7, np.uint16).view(STORAGE[dtype])
    check(op, dtype, (x,), s.call(op, x))
