"""Ops that exporters spell out in several nodes, and graphs that only look like those."""

import json

import numpy as np
import pytest
from commands import RILL, run
from graphs import agree, assert_close, floats, parsed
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


@pytest.mark.parametrize(("op", "nodes"), CASES)
def test_idiom(scope, tmp_path, op, nodes):
    weights = {name: np.array(x, np.float32) for name, x in NUMBERS.items()}
    weights |= {"bias": floats(6), "hiding": HIDING, "wider": floats(3, 1, 6, 6)}
    model = parsed(f"g (float[2, 6, 6] x) => (y) {{ {nodes} }}", 13, **weights)
    inputs = {"x": floats(2, 6, 6)}
    whole = agree(scope, model, inputs)
    assert_close(Model(scope, model, skipped_passes=b"transform")(inputs), whole(inputs))

    onnx.save(model, tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", inputs["x"])
    trace = str(tmp_path / "trace.json")
    run(
        RILL,
        "run",
        tmp_path / "model.onnx",
        tmp_path / "x.npy",
        "-o",
        tmp_path / "out",
        RILL_TRACE=trace,
    )
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = " ".join(event["name"] for event in events if event.get("cat") == "op")
    found = [name for name in ("layer_norm", "rms_norm", "gelu", "attention") if name in names]
    assert found == [op] * bool(op)
