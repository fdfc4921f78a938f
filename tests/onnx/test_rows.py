"""A model may be run in pieces only if its rows are shown to stay apart."""

import numpy as np
import pytest
from binding import RillError
from graphs import assert_close, floats, ints, parsed
from running import Model

WEIGHTS = {
    "w": floats(4, 4),
    "v": floats(4),
    "k": floats(1, 1, 3),
    "r": floats(1, 4, 4),
    **{name: ints(value) for name, value in {"zero": 0, "one": 1, "two": 2, "back": -1}.items()},
    "start": np.int64(0),
    "step": np.int64(1),
    "end": ints(2**63 - 1),
    "front": ints(-(2**63)),
    "hundred": ints(100),
    "flat": ints(-1, 4),
    "full": ints(-1, 2, 4),
    "across": ints(2, -1, 4),
    "shift": ints(1, 0, 0, -1, 0, 0),
    "one_one": ints(1, 1),
}
COUNT = "n = Shape<end = 1>(x)"
PLACES = f"{COUNT} m = Squeeze(n) p = Range(start, m, step)"

APART = [
    "a = MatMul(x, w) b = Softmax(a) y = LayerNormalization(b, v)",
    "a = Reshape(x, flat) b = Gemm(a, w) y = Reshape(b, full)",
    "a = Transpose<perm = [1, 0, 2]>(x) b = Reshape(a, flat) c = Relu(b) d = Reshape(c, across) "
    "y = Transpose<perm = [1, 0, 2]>(d)",
    "t = Transpose<perm = [0, 2, 1]>(x) a = MatMul(x, t) y = ReduceMax(a, one)",
    f"{COUNT} s = Concat<axis = 0>(n, one_one) a = Expand(v, s) y = Concat<axis = 1>(a, x)",
    f"{COUNT} a = Slice(x, zero, n) b = Slice(a, zero, end) y = CumSum(b, step)",
    f"{PLACES} y = Gather(x, p)",
    'y = Einsum<equation = "bij,bkj->bik">(x, x)',
    "t = Transpose<perm = [1, 0, 2]>(x) a, h = RNN<hidden_size = 4>(t, r, r) y = Squeeze(h, zero)",
    "s = Shape(x) y = ConstantOfShape(s)",
    "s = Shape<start = 2>(x) c = Greater(s, one) y = If(c) <"
    "then_branch = a () => (float[] u) { u = Neg(x) }, "
    "else_branch = b () => (float[] t) { t = Abs(x) }>",
]

MIXED = [
    ("Softmax", "y = Softmax<axis = 0>(x)"),
    ("ReduceMax", "a = ReduceMax(x, zero) y = Sub(x, a)"),
    ("ReduceMean", "a = ReduceMean(x) y = Sub(x, a)"),
    ("CumSum", "y = CumSum(x, start)"),
    ("LayerNormalization", "y = LayerNormalization<axis = 0>(x, v)"),
    ("Slice", "y = Slice(x, back, front, zero, back)"),
    ("Slice", "y = Slice(x, zero, hundred)"),
    ("Pad", "y = Pad(x, shift)"),
    ("Concat", "y = Concat<axis = 0>(x, x)"),
    ("Reshape", "a = Reshape(x, across) y = Transpose<perm = [1, 0, 2]>(a)"),
    ("Reshape", "a = Transpose<perm = [1, 0, 2]>(x) y = Reshape(a, full)"),
    ("Transpose", "y = Transpose(x)"),
    ("MatMul", "a = Flatten(x) t = Transpose(a) b = MatMul(a, t) y = MatMul(b, a)"),
    ("Einsum", 'y = Einsum<equation = "aij,bij->aij">(x, x)'),
    (
        "Conv",
        "a = Transpose(x) b = Slice(a, zero, one, one) c = Conv<pads = [1, 1]>(b, k) "
        "y = Transpose(c)",
    ),
    ("RNN", "a = RNN<hidden_size = 4>(x, r, r) y = Squeeze(a, one)"),
    ("DynamicQuantizeLinear", "y, s, z = DynamicQuantizeLinear(x)"),
    (
        "BatchNormalization",
        "a = Reshape(x, flat) b, c, d = BatchNormalization<training_mode = 1>(a, v, v, v, v) "
        "y = Reshape(b, full)",
    ),
    ("Div", f"{COUNT} f = Cast<to = 1>(n) y = Div(x, f)"),
    ("Add", f"{PLACES} f = Cast<to = 1>(p) t = Transpose(x) a = Add(t, f) y = Transpose(a)"),
    ("Range", f"{COUNT} m = Squeeze(n) y = Range(start, m, step)"),
    ("Gather", f"{PLACES} q = Mul(p, start) y = Gather(x, q)"),
    ("Gather", f"{PLACES} a = Sub(back, p) y = Gather(x, a)"),
    ("Trilu", f"{COUNT} y = Trilu(x, n)"),
    ("NonZero", "y = NonZero(x)"),
    (
        "If",
        f"{COUNT} c = Greater(n, two) y = If(c) <"
        "then_branch = a () => (float[] u) { u = Neg(x) }, "
        "else_branch = b () => (float[] t) { t = Abs(x) }>",
    ),
]


def model_of(text):
    model = parsed(f"g (float[N, 2, 4] x) => (float[] y) {{ {text} }}", **WEIGHTS)
    model.graph.output[0].ClearField("type")
    return model


@pytest.mark.parametrize("text", APART)
def test_rows_that_stay_apart(scope, text):
    x, model = floats(7, 2, 4), Model(scope, model_of(text), independent_rows=1)
    pieces = [model({"x": piece})[0] for piece in np.split(x, [1, 5])]
    assert_close([np.concatenate(pieces)], model({"x": x}))


@pytest.mark.parametrize("op, text", MIXED)
def test_rows_that_do_not(scope, op, text):
    inputs = {"x": np.zeros((5, 2, 4), np.float32)}
    Model(scope, model_of(text))(inputs)
    with pytest.raises(RillError, match=f'{op} ".*rows cannot be run apart'):
        Model(scope, model_of(text), independent_rows=1)(inputs)
