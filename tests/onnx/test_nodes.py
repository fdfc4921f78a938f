"""The node tests of the onnx package.

Each that has plain number types, and that ONNX Runtime passes, must pass. Any other must pass or be
refused when it is loaded, unless it is listed here.
"""

import re
import warnings

import numpy as np
import pytest
from onnx.backend.test.case.node import collect_testcases
from running import Model, Refused, session

import onnx

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    CASES = {case.name: case for case in collect_testcases(None)}

# ONNX Runtime fails all of these too.
UNMET = {
    r"bernoulli|training_dropout(_default)?(_mask)?$": "it expects NumPy's random numbers",
    r"attention_.*_bf16": "its tolerance is less than one step of bfloat16",
    r"dft_inverse": "it expects the rounding errors of one FFT where the result is 0",
    r"(logsoftmax_small_log_probability|sce_small_loss)_float(32|64)": "it needs log1p of 1e-8",
    r"cast(like)?_FLOAT(16)?_to_INT4": "it casts numbers that are out of range, which is undefined",
    r"averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": "it counts what "
    "overhangs the padding, unlike the other tests and PyTorch",
    r"maxunpool_export_with_output_shape": "its indices are not counted in the output's shape",
}


def as_array(x):
    return onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x)


def is_plain(case):
    ports = [*case.model.graph.input, *case.model.graph.output]
    plain = set(range(1, 14)) - {onnx.TensorProto.STRING}
    return all(port.type.tensor_type.elem_type in plain for port in ports)


def compare(case, run):
    for inputs, expected in case.data_sets:
        names = [port.name for port in case.model.graph.input]
        results = run(dict(zip(names, map(as_array, inputs), strict=True)))
        for ours, theirs in zip(results, map(as_array, expected), strict=True):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            if ours.dtype.kind in "iub":
                np.testing.assert_array_equal(ours, theirs)
            else:
                wide = complex if ours.dtype.kind == "c" else float
                np.testing.assert_allclose(
                    ours.astype(wide), theirs.astype(wide), case.rtol, case.atol
                )


def is_required(case):
    try:
        compare(case, lambda inputs: session(case.model).run(None, inputs))
    except Exception:
        return False
    return is_plain(case)


@pytest.mark.parametrize("name", CASES)
def test_node(scope, name):
    case = CASES[name]
    try:
        model = Model(scope, case.model)
    except Refused as refusal:
        assert "it needs what Rill lacks" in str(refusal) and not is_required(case)
        pytest.skip(str(refusal))
    if any(as_array(x).dtype.kind in "OU" for x in case.data_sets[0][0]):
        pytest.skip("the binding has no strings")
    try:
        compare(case, model)
    except AssertionError:
        for pattern, reason in UNMET.items():
            if re.match(f"test_({pattern})", name) and not is_required(case):
                pytest.xfail(reason)
        raise
