"""A library that is being timed, in a process of its own that is frozen between its turns.

It answers each line with a line:
  load CASE VIEWS FOLDER  reads FOLDER/0.npy and so on, and writes the result to FOLDER/out.npy.
                          VIEWS has a letter for each input: = as it is, T transposed, or S every
                          second column. Answers "ready", or "absent" if it has no such case.
  time SECONDS            repeats the case for that long, and answers the seconds for a call.
  limits                  Rill only: answers the machine's bytes and float32 operations a second.
"""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from harness import REUSE_MEMORY, environment
from numpy.typing import NDArray

Array = NDArray[Any]

AVX2 = {
    "RILL_ISA": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    # It would reuse code that it generated for wider vectors, and give wrong results.
    "TORCHINDUCTOR_CACHE_DIR": str(Path("bench/inductor-avx2").absolute()),
}


def common_options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--avx2", action="store_true", help="keep everyone to AVX2")
    parser.add_argument("--only", nargs="+", metavar="CASE")
    return parser


def pinned(command: Sequence[str], options: argparse.Namespace) -> list[str]:
    cpus = sorted(os.sched_getaffinity(0))[: options.workers]
    return ["taskset", "--cpu-list", ",".join(map(str, cpus)), *command]


def script(name: str, *arguments: str) -> list[str]:
    return [sys.executable, "-B", str(Path(__file__).with_name(name)), *arguments]


class Contender:
    def __init__(
        self,
        name: str,
        options: argparse.Namespace,
        family: str = "tensor",
        reuses_memory: bool = True,
        more: Mapping[str, str] | None = None,
    ) -> None:
        settings = (AVX2 if options.avx2 else {}) | dict(more or {})
        command = [f"bench/{family}s/serve"]
        if name != "Rill":
            command = script(f"{family}_peer.py", name)
            settings["GLIBC_TUNABLES"] = REUSE_MEMORY if reuses_memory else ""
        self.name = name
        self.process = subprocess.Popen(
            pinned(command, options),
            env=environment(settings),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> "Contender":
        return self

    def __exit__(self, *unused: object) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.process.communicate()

    def ask(self, line: str) -> str:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(line, file=self.process.stdin, flush=True)
        answer: str = self.process.stdout.readline().strip()
        if not answer:
            raise SystemExit(f"{self.name} failed at: {line}")
        self.process.send_signal(signal.SIGSTOP)  # or its idle threads might spin
        return answer

    def load(self, case: str, views: str, folder: Path) -> Array | None:
        is_ready = self.ask(f"load {case} {views} {folder}") == "ready"
        return np.load(folder / "out.npy") if is_ready else None

    def time(self, seconds: float) -> float:
        return float(self.ask(f"time {seconds}"))


def store(inputs: Sequence[Array], folder: Path) -> None:
    for i, array in enumerate(inputs):
        np.save(folder / f"{i}.npy", array)


def agree(ours: Array, theirs: Array, tolerance: float) -> bool:
    """Floats and complex numbers may differ by this share of the largest."""
    if ours.size != theirs.size or ours.dtype.kind not in "fc" or not ours.size:
        return np.array_equal(ours.ravel(), theirs.ravel())
    return bool(np.abs(ours.ravel() - theirs.ravel()).max() <= tolerance * np.abs(theirs).max())
