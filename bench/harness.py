"""Fair timing: each contender is a process of its own, and their runs alternate."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

# Forcing OpenBLAS's kernel would slow everyone, and Rill's own settings would change the job.
CLEARED = ("OPENBLAS_", "RILL_")
# Lets peers reuse freed memory instead of faulting in new pages.
REUSE_MEMORY = (
    "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:"
    "glibc.malloc.trim_threshold=4000000000:glibc.malloc.arena_max=1"
)


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float
    peak_mib: float


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    return {**{k: v for k, v in os.environ.items() if not k.startswith(CLEARED)}, **settings}


def run(command: Sequence[str], settings: Mapping[str, str]) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment(settings), stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{' '.join(command)} failed with status {process.returncode}")
        output.seek(0)
        return Run(output.read().strip(), seconds, usage.ru_maxrss / 1024)


def alternate(contenders: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The median figure of each contender, over rounds that reverse their order each time."""
    figures: dict[str, list[float]] = {name: [] for name in contenders}
    order = list(contenders)
    for _ in range(rounds):
        for name in order:
            figures[name].append(contenders[name]())
        order.reverse()
    return {name: statistics.median(values) for name, values in figures.items()}
