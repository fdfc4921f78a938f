"""ONNX Runtime or OpenVINO, as a contender that serves one model.

usage: model_peer.py NAME

It answers each line with a line:
  load MODEL<tab>FOLDER  runs the first set of inputs in FOLDER/inputs.npz, whose entries are called
                         "SET NAME", and writes the first output to FOLDER/out.npy. Answers the
                         seconds from opening the model to that, or "absent" if it cannot.
  time SECONDS           runs all the sets for that long, and answers the seconds for one round.
  peak                   answers the most bytes that it has had, less Python's and its imports'.
  limits                 Rill only: as in contender.py.
"""

import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from contender import Array

Inputs = dict[str, Array]
Model = Callable[[Inputs], Sequence[Array]]
Loader = Callable[[str, int], Model]


def with_onnx_runtime() -> Loader:
    import onnxruntime

    def load(path: str, threads: int) -> Model:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        return lambda inputs: session.run(None, inputs)

    return load


def with_openvino() -> Loader:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # or it would call home
    import openvino

    def load(path: str, threads: int) -> Model:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
        }
        request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda inputs: request.infer(inputs, True, True).to_tuple()

    return load


PEERS = {"ONNX Runtime": with_onnx_runtime, "OpenVINO": with_openvino}


def bytes_of(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def read_inputs(folder: str) -> list[Inputs]:
    sets: dict[str, Inputs] = {}
    for entry, array in np.load(Path(folder, "inputs.npz")).items():
        number, name = entry.split(" ", 1)
        sets.setdefault(number, {})[name] = array
    return list(sets.values())


def seconds_per_round(model: Model, sets: Sequence[Inputs], least: float) -> float:
    start, rounds = time.perf_counter(), 0
    while not rounds or time.perf_counter() - start < least:
        for inputs in sets:
            model(inputs)
        rounds += 1
    return (time.perf_counter() - start) / rounds


def main() -> None:
    load = PEERS[sys.argv[1]]()
    path, folder = input().removeprefix("load ").split("\t")
    sets, own = read_inputs(folder), bytes_of("VmRSS")
    start = time.perf_counter()
    try:
        model = load(path, len(os.sched_getaffinity(0)))
        first = model(sets[0])[0]
    except RuntimeError:
        print("absent", flush=True)
        sys.stdin.read()
        return
    seconds = time.perf_counter() - start
    np.save(Path(folder, "out.npy"), first)
    print(seconds, flush=True)
    for line in sys.stdin:
        if line.startswith("time"):
            print(seconds_per_round(model, sets, float(line.split()[1])), flush=True)
        else:
            print(bytes_of("VmHWM") - own, flush=True)


if __name__ == "__main__":
    main()
