"""A peer of numerics.py, named by the argument. bench/tensors/cases.c has Rill's side."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from tensor_peer import WORKERS, Call, serve, torch_inputs

Cases = dict[str, Callable[..., Any]]
TRANSFORMS = ("fft", "rfft", "irfft", "fft2")


def standard_cases(library: ModuleType) -> Cases:
    """By the array API's names."""
    return {name: getattr(library.fft, name) for name in TRANSFORMS} | {
        "cholesky": library.linalg.cholesky,
        "solve": library.linalg.solve,
        "qr": lambda a: abs(library.linalg.qr(a)[1].diagonal()),
        "eigh": lambda a: library.linalg.eigh(a)[0],
        "svd": lambda a: library.linalg.svd(a, full_matrices=False)[1],
    }


def with_numpy(case: str, inputs: Sequence[Any]) -> Call:
    return partial(standard_cases(np)[case], *inputs)


def with_scipy(case: str, inputs: Sequence[Any]) -> Call:
    from scipy import fft, linalg

    if case in TRANSFORMS:
        return partial(getattr(fft, case), *inputs, workers=WORKERS)
    cases: Cases = {
        "cholesky": partial(linalg.cholesky, lower=True),
        "solve": partial(linalg.solve, assume_a="gen"),
        "qr": lambda a, **rest: abs(linalg.qr(a, mode="economic", **rest)[1].diagonal()),
        "eigh": lambda a, **rest: linalg.eigh(a, driver="evd", **rest)[0],
        "svd": lambda a, **rest: linalg.svd(a, full_matrices=False, **rest)[1],
    }
    return partial(cases[case], *inputs, check_finite=False)


def with_torch(case: str, inputs: Sequence[Any]) -> Call:
    import torch

    return partial(standard_cases(torch)[case], *torch_inputs(inputs))


PEERS = {"NumPy": with_numpy, "SciPy": with_scipy, "PyTorch": with_torch}

if __name__ == "__main__":
    serve(PEERS[sys.argv[1]])
