"""Time examples/stencil beside its OpenMP form. Run it with `make bench-stencil`."""

import argparse
import os
from functools import partial
from pathlib import Path

from harness import alternate, run

SOURCES = {"Rill": "examples/stencil.c", "OpenMP": "bench/stencil_openmp.c"}
UPDATES = 1 << 30  # of an element, in each run


def measure(command: list[str], workers: int, results: set[str]) -> float:
    settings = {"RILL_WORKERS": str(workers), "OMP_NUM_THREADS": str(workers)}
    result, seconds = run(command, settings).output.splitlines()
    results.add(result)
    return float(seconds.removeprefix("seconds: "))


def compare(size: int, workers: int, rounds: int) -> dict[str, float]:
    side, steps = str(size), str(max(UPDATES // size**2, 1))
    commands = {
        "Rill": ["examples/stencil", "--size", side, "--steps", steps],
        "OpenMP": ["bench/stencil-openmp", side, steps],
    }
    results: set[str] = set()
    contenders = {name: partial(measure, c, workers, results) for name, c in commands.items()}
    seconds = alternate(contenders, rounds)
    if len(results) > 1:
        raise SystemExit(f"the results for size {size} differ: {sorted(results)}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--sizes", type=int, nargs="+", default=[512, 1024, 2048, 4096, 8192])
    options = parser.parse_args()
    for name, source in SOURCES.items():
        lines = (Path(__file__).parent.parent / source).read_text().splitlines()
        print(f"{name}: {len(lines)} lines, {sum(map(bool, lines))} of them not blank")
    print(f"\nWorkers: {options.workers}\n")
    print("| Size | Rill, ms | OpenMP, ms | OpenMP / Rill |\n|---|---|---|---|")
    for size in options.sizes:
        seconds = compare(size, options.workers, options.rounds)
        ours, theirs = seconds["Rill"] * 1e3, seconds["OpenMP"] * 1e3
        print(f"| {size} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
