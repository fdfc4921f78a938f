"""Small models, made in a line or two."""

import numpy as np
from running import Model, session

import onnx
from onnx import helper, numpy_helper

random = np.random.default_rng(0)


def floats(*shape):
    return random.standard_normal(shape).astype(np.float32)


def integers(low, high, *shape, dtype=np.int64):
    return random.integers(low, high, shape).astype(dtype)


def ints(*values):
    return np.array(values, np.int64)


def parsed(text, opset=18, **weights):
    """From ONNX's text form, such as `g (float[N] x) => (float[N] y) { y = Relu(x) }`."""
    imports = f'"" : {opset}, "com.microsoft" : 1, "local" : 1'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> {text}")
    model.graph.initializer.extend(numpy_helper.from_array(x, k) for k, x in weights.items())
    return model


def one_node(kind, operands, opset=18, outputs=1, fixed=(), **attributes):
    """The model and its inputs. An operand may be None; those listed as `fixed` are weights."""
    domain, _, name = kind.rpartition(".")
    names = ["" if x is None else f"x{i}" for i, x in enumerate(operands)]
    arrays = {name: np.asarray(x) for name, x in zip(names, operands, strict=True) if name}
    weights = [numpy_helper.from_array(arrays.pop(f"x{i}"), f"x{i}") for i in fixed]
    results = [f"y{i}" for i in range(outputs)] if isinstance(outputs, int) else outputs
    graph = helper.make_graph(
        [helper.make_node(name, names, results, domain=domain, **attributes)],
        kind,
        [
            helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for k, x in arrays.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in results if name],
        weights,
    )
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10), arrays


def assert_close(ours, theirs, tolerance=2e-5):
    for a, b in zip(ours, theirs, strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        if a.dtype.kind == "f":
            largest = np.abs(b[np.isfinite(b)]).max(initial=0)
            np.testing.assert_allclose(a, b, rtol=0, atol=tolerance * float(largest))
        else:
            np.testing.assert_allclose(a + 0.0, b + 0.0, rtol=0, atol=int(tolerance))


def agree(scope, model, *sets, tolerance=2e-5):
    """With ONNX Runtime, on each set of inputs in turn."""
    ours, theirs = Model(scope, model), session(model)
    for inputs in sets:
        assert_close(ours(inputs), theirs.run(None, inputs), tolerance)
    return ours
