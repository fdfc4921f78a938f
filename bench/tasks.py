"""Time Rill's scheduler beside other task runtimes. Run it with `make bench-tasks`."""

import argparse
import os
from dataclasses import dataclass
from functools import partial

from harness import alternate, run


@dataclass(frozen=True)
class Runtime:
    program: str
    settings: tuple[str, ...]  # the best is reported


RUNTIMES = {
    "Rill": Runtime("rill", ("submit",)),
    "StarPU": Runtime("starpu", ("eager", "eager-1", "lws", "lws-1")),
    "libgomp": Runtime("libgomp", ("0", "256")),
    "libomp": Runtime("libomp", ("0", "256")),
    "oneTBB": Runtime("tbb", ("graph",)),
    "Taskflow": Runtime("taskflow", ("async",)),
    "Rill replay": Runtime("rill", ("replay",)),
    "Taskflow re-run": Runtime("taskflow", ("rerun",)),
}
REPLAYS = ("Rill replay", "Taskflow re-run")


@dataclass(frozen=True)
class Case:
    name: str
    size: int
    unit: str
    without: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.name} {self.size}" if self.unit == "ms" else self.name


PATTERNS = ("independent", "chain", "stencil", "fan-out", "random")
CARRYING_DATA = [
    *(Case("jacobi", side, "ms") for side in (512, 1024, 2048, 4096)),
    *(Case("butterfly", kib, "ms") for kib in (64, 1024)),
]
CASES = [
    *(Case(name, 50_000, "ns") for name in PATTERNS),
    Case("fib", 27, "ns", ("StarPU", *REPLAYS)),
    Case("grain", 0, "us"),
    *(Case("cholesky", tile, "ms") for tile in (64, 128, 256)),
    *CARRYING_DATA,
    Case("idle", 0, "ms/s", ("StarPU", *REPLAYS)),
]


def measure(program: str, workers: int, setting: str, case: Case) -> float:
    command = [f"bench/tasks-{program}", str(workers), setting, case.name, str(case.size)]
    return float(run(command, {"OPENBLAS_NUM_THREADS": "1"}).output)


def compare(case: Case, workers: int, rounds: int) -> dict[str, float]:
    contenders = {
        f"{name}/{setting}": partial(measure, runtime.program, workers, setting, case)
        for name, runtime in RUNTIMES.items()
        for setting in runtime.settings
        if name not in case.without
    }
    best: dict[str, float] = {}
    for contender, figure in alternate(contenders, rounds).items():
        name = contender.split("/")[0]
        best[name] = min(figure, best.get(name, figure))
    return best


def cell(name: str, figures: dict[str, float]) -> str:
    if name not in figures:
        return ""
    text = f"{figures[name]:.0f}" if figures[name] >= 100 else f"{figures[name]:.3g}"
    ours = figures["Rill replay" if name in REPLAYS else "Rill"]
    return text if name.startswith("Rill") or not ours else f"{text} ({figures[name] / ours:.2f}x)"


def sweep() -> list[int]:
    cpus = len(os.sched_getaffinity(0))
    return sorted({cpus, *(2**i for i in range(cpus.bit_length()))})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--workers", type=int, nargs="+", default=sweep())
    parser.add_argument("--cases", nargs="+", choices=sorted({case.name for case in CASES}))
    options = parser.parse_args()
    print(run(["tools/rill", "devices"], {}).output)
    for workers in options.workers:
        print(f"\nWorkers: {workers}. Less is better; in brackets, how many times Rill's.\n")
        print(f"| Case | {' | '.join(RUNTIMES)} |\n|{'---|' * (len(RUNTIMES) + 1)}")
        for case in CASES:
            if options.cases is None or case.name in options.cases:
                figures = compare(case, workers, options.rounds)
                cells = " | ".join(cell(name, figures) for name in RUNTIMES)
                print(f"| {case.label}, {case.unit} | {cells} |", flush=True)
        for count in (10**6, 10**7):
            peak = run(["bench/tasks-chain", str(count)], {"RILL_WORKERS": str(workers)}).output
            print(f"\nPeak memory for {count:,} chained tasks: {float(peak):.1f} MiB", end="")
        print()


if __name__ == "__main__":
    main()
