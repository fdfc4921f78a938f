"""Ops that exporters spell out in several nodes, and graphs that only look like those."""

import json
import os

import numpy as np
import pytest
from commands import RILL, run
from graphs import agree, assert_close, floats, integers, parsed
from running import Model

import onnx

NORM = """m = ReduceMean<axes = [{0}]>(x)  d = Sub(x, m)  p = Pow(d, {1})
          v = ReduceMean<axes = [{0}]>(p)  e = Add(v, small)  r = Sqrt(e)  y = Div(d, r)"""
DIVIDING = "e = Add(small, v)  r = Sqrt(e)  y = Div(x, r)"
ERF = "a = Div(x, {})  e = Erf(a)  b = Add(e, one)  "
SCORES = "k = Transpose<perm = [0, 2, 1]>(x)  p = MatMul(x, k)  d = Div(p, two)  "
MIXING = "w = Softmax<axis = {}>(s)  y = MatMul(w, x)"
GUARDED = "w = Softmax(s)  n = IsNaN(w)  g = Where(n, zero, w)  y = MatMul(g, x)"
NUMBERS = {"zero": 0, "small": 1e-3, "half": 0.5, "one": 1, "root": 2**0.5, "two": 2, "four": 4}
HIDING = np.where(np.tri(6, k=-1), 0, -np.inf).astype(np.float32)  # the first sees nothing

CASES = [
    ("layer_norm", NORM.format(-1, "two")),
    (None, NORM.format(1, "two")),
    (None, NORM.format(-1, "four")),
    ("rms_norm", "p = Mul(x, x)  v = ReduceMean<axes = [2]>(p)  " + DIVIDING),
    ("gelu", ERF.format("root") + "p = Mul(x, b)  y = Mul(p, half)"),
    ("gelu", ERF.format("root") + "p = Mul(half, x)  y = Mul(b, p)"),
    (None, ERF.format("two") + "p = Mul(x, b)  y = Mul(p, half)"),
    (None, ERF.format("root") + "p = Mul(a, b)  y = Mul(p, half)"),
    ("attention", SCORES + "s = Add(bias, d)  " + MIXING.format(2)),
    ("attention", SCORES + "s = Add(d, hiding)  " + GUARDED),
    ("attention", SCORES + "s = Add(d, hiding)  " + MIXING.format(2)),
    (None, SCORES + "s = Add(d, bias)  " + MIXING.format(1)),
    (None, SCORES + "s = Add(d, wider)  " + MIXING.format(-1)),
]


def kernel_names(model, x, folder):
    onnx.save(model, folder / "model.onnx")
    np.save(folder / "x.npy", x)
    trace = folder / "trace.json"
    run(
        RILL,
        "run",
        folder / "model.onnx",
        folder / "x.npy",
        "-o",
        folder / "out",
        RILL_TRACE=str(trace),
    )
    events = json.loads(trace.read_text())["traceEvents"]
    return " ".join(event["name"] for event in events if event.get("cat") == "op")


@pytest.mark.parametrize(("op", "nodes"), CASES)
def test_idiom(scope, tmp_path, op, nodes):
    weights = {name: np.array(x, np.float32) for name, x in NUMBERS.items()}
    weights |= {"bias": floats(6), "hiding": HIDING, "wider": floats(3, 1, 6, 6)}
    model = parsed(f"g (float[2, 6, 6] x) => (y) {{ {nodes} }}", 13, **weights)
    inputs = {"x": floats(2, 6, 6)}
    whole = agree(scope, model, inputs)
    assert_close(Model(scope, model, skipped_passes=b"transform")(inputs), whole(inputs))

    names = kernel_names(model, inputs["x"], tmp_path)
    found = [name for name in ("layer_norm", "rms_norm", "gelu", "attention") if name in names]
    assert found == [op] * bool(op)


@pytest.mark.parametrize(
    ("op", "node", "shape", "axis"),
    [
        ("integer_conv", "Conv<pads = [1, 0, 1, 2]>(a, b, bias)", (6, 6, 3, 3), 0),
        (None, "Conv(a, b)", (6, 6, 3, 3), 1),
        ("integer_matmul", "MatMul(a, b)", (6, 6), 1),
        (None, "MatMul(a, b)", (6, 6), 0),
    ],
)
def test_dequantized_factors(scope, tmp_path, op, node, shape, axis):
    weights = {"step": np.float32(0.03), "zero": np.uint8(120), "bias": floats(6)}
    weights |= {"w": integers(-60, 60, *shape, dtype=np.int8), "steps": np.exp(floats(6))}
    nodes = f"""q = QuantizeLinear(x, step, zero)  a = DequantizeLinear(q, step, zero)
                b = DequantizeLinear<axis = {axis}>(w, steps)  y = {node}"""
    model = parsed(f"g (float[2, 6, 5, 6] x) => (y) {{ {nodes} }}", 13, **weights)
    inputs = {"x": floats(2, 6, 5, 6)}
    plain = Model(scope, model, skipped_passes=b"transform")(inputs)
    assert_close(Model(scope, model)(inputs), plain)
    names = kernel_names(model, inputs["x"], tmp_path)
    on_cpu = os.environ.get("RILL_DEVICE", "cpu") == "cpu"
    assert op in names if op and on_cpu else "integer" not in names


@pytest.mark.parametrize("pads", [[6, 6, 6, 6], [12, 1, 3, 9], [7, 14, 13, 0]])
def test_taps_that_read_only_padding(scope, pads):
    node = f"y = Conv<dilations = [6, 3], strides = [1, 2], pads = {pads}>(x, w)"
    model = parsed(f"g (float[1, 4, H, W] x) => (y) {{ {node} }}", w=floats(64, 4, 3, 3))
    agree(scope, model, *({"x": floats(1, 4, *size)} for size in [(1, 1), (4, 2), (7, 13)]))
