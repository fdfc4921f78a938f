"""What tracing and a report cost, and how good a prediction is. See `make bench-profiler`."""

import json
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import alternate, run

ROUNDS = 7


def overhead(tasks: int, trace: str) -> float:
    lines = run(["bench/traced", "21", str(tasks), "10", trace], {}).output.splitlines()
    pairs = [[float(seconds) for seconds in line.split()] for line in lines]
    return statistics.median(traced / plain for plain, traced in pairs) - 1


def report_of(command: Sequence[str], workers: int, trace: str) -> dict[str, Any]:
    run(command, {"RILL_WORKERS": str(workers), "RILL_TRACE": trace, "OPENBLAS_NUM_THREADS": "1"})
    return dict(json.loads(run(["tools/rill", "report", trace, "--json"], {}).output))


def print_prediction(command: Sequence[str], trace: str) -> None:
    walls = alternate(
        {
            "predicted": lambda: report_of(command, 1, trace)["predicted"][1]["wall_us"] / 1000,
            "measured": lambda: report_of(command, 2, trace)["wall_us"] / 1000,
        },
        ROUNDS,
    )
    print(
        f"| Two workers, from a trace of one: `{' '.join(command)}` | {walls['predicted']:.0f} ms, "
        f"for {walls['measured']:.0f} ms ({walls['predicted'] / walls['measured'] - 1:+.0%}) |"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        trace = str(Path(folder) / "trace.json")
        print("| Case | Result |\n|---|---|")
        for tasks in (20_000, 200_000):
            print(f"| Tracing {tasks:,} tasks of 10 µs | {overhead(tasks, trace):+.1%} |")
        run(["bench/traced", "1", "1000000", "2", trace], {})
        cost = run(["tools/rill", "report", trace], {})
        print(
            f"| A report on a million of them, from {Path(trace).stat().st_size >> 20} MiB "
            f"| {cost.seconds:.1f} s, {cost.peak_mib:.0f} MiB |"
        )
        print_prediction(["examples/cholesky", "--size", "4096"], trace)
        print_prediction(["examples/nearest", "--limit", "2000"], trace)


if __name__ == "__main__":
    main()
