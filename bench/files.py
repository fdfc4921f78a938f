"""Time loading and summing a 1 GiB file, from the file cache. Run it with `make bench-files`."""

import argparse
import math
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import REUSE_MEMORY, alternate, run

MAKE = """
import numpy as np, safetensors, safetensors.numpy, sys
x = np.random.default_rng(0).random(1 << 28, np.float32)
np.save(sys.argv[1] + ".npy", x)
safetensors.numpy.save_file({"x": x}, sys.argv[1] + ".safetensors")
print(x.sum(dtype=np.float64), "NumPy", np.__version__, "safetensors", safetensors.__version__)
"""
TIME = """
import numpy as np, safetensors.numpy, sys, time
path, start = sys.argv[1], time.perf_counter()
total = {}.sum()
print(time.perf_counter() - start, total)
"""
PEERS = {
    ".npy": ["np.load(path)", "np.load(path, mmap_mode='r')"],
    ".safetensors": ["safetensors.numpy.load_file(path)['x']"],
}


def compare(path: Path, expected: float, rounds: int) -> None:
    jobs = {"Rill": ["bench/load", str(path)], "Rill, copying": ["bench/load", str(path), "copy"]}
    jobs |= {
        peer: [sys.executable, "-c", TIME.format(peer), str(path)] for peer in PEERS[path.suffix]
    }
    peak: dict[str, float] = {}

    def measure(name: str) -> float:
        result = run(jobs[name], {"GLIBC_TUNABLES": REUSE_MEMORY} if "Rill" not in name else {})
        seconds, total = map(float, result.output.split())
        if not math.isclose(total, expected, rel_tol=1e-5):
            raise SystemExit(f"{name} gave {total}, not {expected}")
        peak[name] = max(peak.get(name, 0), result.peak_mib)
        return seconds

    medians = alternate({name: partial(measure, name) for name in jobs}, rounds)
    print(f"\n{path.suffix}, median of {rounds}")
    for name, seconds in medians.items():
        share = peak[name] * 2**20 / path.stat().st_size
        ratio = seconds / medians["Rill"]
        print(f"  {name:40} {seconds * 1e3:5.0f} ms ({ratio:5.2f}x)  peak {share:.2f} of the file")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory(dir=".") as folder:
        total, versions = run([sys.executable, "-c", MAKE, f"{folder}/x"], {}).output.split(" ", 1)
        print(versions)
        for suffix in PEERS:
            compare(Path(folder, f"x{suffix}"), float(total), rounds)


if __name__ == "__main__":
    main()
