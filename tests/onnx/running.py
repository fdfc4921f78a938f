"""Running a model in Rill, and in ONNX Runtime."""

import ctypes
from pathlib import Path

import numpy as np
import onnxruntime
from binding import RillError, Scope, Tensor, checked, function, sized

onnxruntime.set_default_logger_severity(4)


class Refused(RillError):
    """By the loader."""


class Model:
    def __init__(self, scope: Scope, model, **options):
        self.scope, given = scope, ctypes.byref(sized("rill_onnx_options", **options))
        if isinstance(model, Path):
            self.program = function("onnx_load")(scope.runtime, bytes(model), given)
        else:
            data = model if isinstance(model, bytes) else model.SerializeToString()
            self.program = function("onnx_load_memory")(scope.runtime, data, len(data), given)
        if not self.program:
            raise Refused(None)
        self.inputs, self.outputs = (
            [
                function(f"program_{kind}_name")(self.program, i).decode()
                for i in range(function(f"program_{kind}_count")(self.program))
            ]
            for kind in ("input", "output")
        )

    def start(self, inputs: dict) -> list[Tensor]:
        given = [inputs[name] for name in self.inputs]
        given = [x if isinstance(x, Tensor) else self.scope.put(x) for x in given]
        outputs = (Tensor * len(self.outputs))()
        run = function("program_run")
        checked(run(self.scope.handle, self.program, (Tensor * len(given))(*given), outputs))
        return [Tensor(t.value) for t in outputs]

    def __call__(self, inputs: dict) -> list[np.ndarray]:
        try:
            return [t.read() for t in self.start(inputs)]
        finally:
            self.scope.clear()

    def __del__(self):
        function("program_free")(self.program)


def session(model, optimized=False):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 2 if isinstance(model, Path) else 1
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options)


def distance(ours, theirs):
    """As a share of the norm of theirs."""
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
    return np.linalg.norm(ours - theirs) / max(np.linalg.norm(theirs), 1e-30)
