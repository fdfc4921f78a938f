"""Time examples/nearest beside NumPy, from start to exit. Run it with `make bench`."""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import REUSE_MEMORY, alternate, run

NUMPY = [sys.executable, str(Path(__file__).with_name("nearest_numpy.py"))]
NUMPY_BATCHES = (1000, 2500)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--workers", default=str(len(os.sched_getaffinity(0))))
    options = parser.parse_args()
    print(run(["tools/rill", "devices"], {"RILL_WORKERS": options.workers}).output)
    print(run([*NUMPY, "--version"], {}).output)

    peers = {"OPENBLAS_NUM_THREADS": options.workers, "GLIBC_TUNABLES": REUSE_MEMORY}
    jobs = {"Rill": (["examples/nearest", "--output"], {"RILL_WORKERS": options.workers})}
    jobs |= {f"NumPy, batches of {n}": ([*NUMPY, str(n)], peers) for n in NUMPY_BATCHES}
    peak: dict[str, float] = {}
    answers: set[tuple[str, str]] = set()

    def measure(name: str) -> float:
        command, settings = jobs[name]
        with tempfile.TemporaryDirectory() as folder:
            indices = Path(folder, "nearest.txt")
            result = run([*command, str(indices)], settings)
            answers.add((result.output, indices.read_text()))
        if len(answers) > 1:
            raise SystemExit(f"{name} gave a different answer")
        peak[name] = max(peak.get(name, 0), result.peak_mib)
        return result.seconds

    contenders = {name: partial(measure, name) for name in jobs}
    alternate(contenders, 1)  # a warm-up, for the file cache
    seconds = alternate(contenders, options.rounds)
    print(f"\nNearest neighbour, median of {options.rounds}; {answers.pop()[0]}")
    for name, median in seconds.items():
        print(f"  {name:24} {median:6.2f} s {peak[name]:6.0f} MiB")
    ours = seconds.pop("Rill")
    print(f"Rill is {min(seconds.values()) / ours:.2f} times as fast as NumPy")


if __name__ == "__main__":
    main()
