"""Time loading and summing a 1 GiB file, from the file cache. Run it with `make bench-files`.

A copied load and a mapped one are different jobs, so each stands beside a peer that does the same.
Rill's sum uses every core and NumPy's uses one, so a copied load is also timed without its sum.
"""

import argparse
import math
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from harness import REUSE_MEMORY, alternate, run

MAKE = """
import numpy as np, safetensors, safetensors.numpy, sys
x = np.random.default_rng(0).random(1 << 28, np.float32)
np.save(sys.argv[1] + ".npy", x)
np.savez(sys.argv[1] + ".npz", x=x)
safetensors.numpy.save_file({"x": x}, sys.argv[1] + ".safetensors")
print(x.sum(dtype=np.float64), "NumPy", np.__version__, "safetensors", safetensors.__version__)
"""
TIME = """
import numpy as np, safetensors.numpy, sys, time
path, start = sys.argv[1], time.perf_counter()
x = {}
loaded = time.perf_counter()
total = x.sum()
print(loaded - start, time.perf_counter() - start, total)
"""
# The safetensors package always copies for NumPy, so its mapped peer is NumPy's own mapping.
MAP_SAFETENSORS = "np.memmap(path, np.float32, 'r', 8 + int(np.fromfile(path, np.uint64, 1)[0]))"
CASES = [
    (".npy", "copied", "numpy.load", "np.load(path)"),
    (".npz", "copied", "numpy.load", "np.load(path)['x']"),
    (".safetensors", "copied", "safetensors", "safetensors.numpy.load_file(path)['x']"),
    (".npy", "mapped", "numpy.load", "np.load(path, mmap_mode='r')"),
    (".safetensors", "mapped", "numpy.memmap", MAP_SAFETENSORS),
]


def compare(path: Path, way: str, peer: str, code: str, expected: float, rounds: int) -> None:
    jobs = {
        "Rill": ["bench/load", str(path), *(["map"] if way == "mapped" else [])],
        peer: [sys.executable, "-c", TIME.format(code), str(path)],
    }
    peak = dict.fromkeys(jobs, 0.0)
    loads: dict[str, list[float]] = {name: [] for name in jobs}

    def measure(name: str) -> float:
        result = run(jobs[name], {} if name == "Rill" else {"GLIBC_TUNABLES": REUSE_MEMORY})
        loading, seconds, total = map(float, result.output.split())
        if not math.isclose(total, expected, rel_tol=1e-5):
            raise SystemExit(f"{name} gave {total}, not {expected}")
        peak[name] = max(peak[name], result.peak_mib)
        loads[name].append(loading)
        return seconds

    medians = alternate({name: partial(measure, name) for name in jobs}, rounds)
    print(f"\n{path.suffix}, {way}, median of {rounds}")
    for name, seconds in medians.items():
        share = peak[name] * 2**20 / path.stat().st_size
        alone = f"  load alone {median(loads[name]) * 1e3:5.0f} ms" if way == "copied" else ""
        ratio = seconds / medians["Rill"]
        print(f"  {name:13} {seconds * 1e3:5.0f} ms ({ratio:5.2f}x){alone}  peak {share:.2f} of it")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory(dir=".") as folder:
        total, versions = run([sys.executable, "-c", MAKE, f"{folder}/x"], {}).output.split(" ", 1)
        print(versions)
        for suffix, way, peer, code in CASES:
            compare(Path(folder, f"x{suffix}"), way, peer, code, float(total), rounds)


if __name__ == "__main__":
    main()
