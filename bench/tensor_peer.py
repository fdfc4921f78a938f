"""A peer, named by the argument, as one of the contenders that contender.py describes."""

import io
import os
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tensor_cases import VARYING, as_it_is, jax_cases, numpy_cases, torch_cases

Call = Callable[[], Any]
Peer = Callable[[str, Sequence[Any]], Call | None]
WORKERS = len(os.sched_getaffinity(0))


def with_numpy(case: str, inputs: Sequence[Any]) -> Call | None:
    function = numpy_cases().get(case)
    return partial(function, *inputs) if function else None


def torch_inputs(inputs: Sequence[Any]) -> list[Any]:
    import torch

    torch.set_num_threads(WORKERS)
    torch.set_grad_enabled(False)
    return [torch.from_numpy(x).clone() for x in inputs]


def with_torch(case: str, inputs: Sequence[Any]) -> Call | None:
    return partial(torch_cases(as_it_is)[case], *torch_inputs(inputs))


def as_module(case: str, tensors: Sequence[Any], function: Callable[..., Any]) -> tuple[Any, Any]:
    """A model whose weights are constants that a compiler may pack, and its other inputs."""
    import torch

    n = VARYING.get(case, len(tensors))
    module = torch.nn.Module()
    module.weights = torch.nn.ParameterList(tensors[n:]).requires_grad_(False)
    module.forward = lambda *inputs: function(*inputs, *module.weights)
    return module.eval(), tuple(tensors[:n])


def with_compiled_torch(case: str, inputs: Sequence[Any]) -> Call | None:
    import torch

    torch.compiler.reset()
    compiled = partial(torch.compile, dynamic=False, options={"freezing": case in VARYING})
    if case not in VARYING:
        return partial(torch_cases(compiled)[case], *torch_inputs(inputs))
    module, varying = as_module(case, torch_inputs(inputs), torch_cases(as_it_is)[case])
    return partial(compiled(module), *varying)


def with_jax(case: str, inputs: Sequence[Any]) -> Call | None:
    import jax

    function, arrays = jax_cases()[case], [jax.numpy.array(x) for x in inputs]
    return lambda: jax.block_until_ready(function(*arrays))


def with_onnx_runtime(case: str, inputs: Sequence[Any]) -> Call | None:
    import onnxruntime
    import torch

    def exported(function: Callable[..., Any]) -> Callable[..., Any]:
        sessions: list[Any] = []

        def call(*tensors: object) -> object:
            if not sessions:
                model = io.BytesIO()
                module, varying = as_module(case, tensors, function)
                torch.onnx.export(module, varying, model, dynamo=False, opset_version=20)
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = WORKERS
                sessions.append(onnxruntime.InferenceSession(model.getvalue(), options))
            names = (x.name for x in sessions[0].get_inputs())
            feed = dict(zip(names, map(np.asarray, tensors), strict=False))
            return torch.from_numpy(sessions[0].run(None, feed)[0])

        return call

    is_absent = case in ("train", "chained_adds", "awaited_adds")  # it runs whole models
    return None if is_absent else partial(torch_cases(exported)[case], *torch_inputs(inputs))


PEERS = {
    "NumPy": with_numpy,
    "PyTorch": with_torch,
    "torch.compile": with_compiled_torch,
    "JAX": with_jax,
    "ONNX Runtime": with_onnx_runtime,
}


def load(peer: Peer, case: str, views: str, folder: str) -> Call | None:
    stored = (np.load(Path(folder, f"{i}.npy")) for i in range(len(views)))
    pairs = zip(stored, views, strict=True)
    inputs = [x.mT if view == "T" else x[..., ::2] if view == "S" else x for x, view in pairs]
    call = peer(case, inputs)
    if call:
        np.save(Path(folder, "out.npy"), np.asarray(call()))
    return call


def seconds_per_call(call: Call, least: float) -> float:
    start, passed, calls = time.perf_counter(), 0.0, 0
    while passed < least:
        n = calls // 4 + 1
        for _ in range(n):
            call()
        calls += n
        passed = time.perf_counter() - start
    return passed / calls


def serve(peer: Peer) -> None:
    warnings.simplefilter("ignore")
    call: Call | None = None
    for line in sys.stdin:
        command, *arguments = line.strip().split(maxsplit=3)
        if command == "load":
            call = None  # lets the last case's memory go
            with redirect_stdout(sys.stderr):
                call = load(peer, *arguments)
            print("ready" if call else "absent", flush=True)
        elif call:
            print(seconds_per_call(call, float(arguments[0])), flush=True)


if __name__ == "__main__":
    serve(PEERS[sys.argv[1]])
