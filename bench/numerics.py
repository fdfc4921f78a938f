"""Time linear algebra and Fourier transforms beside NumPy, SciPy and PyTorch.

Run it with `make bench-numerics`. --only takes ops, such as solve, or rows, such as solve:64.
"""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from contender import AVX2, Array, Contender, agree, common_options, store
from harness import alternate, run
from numerics_peer import PEERS

PACKAGES = {"NumPy": "numpy", "SciPy": "scipy", "PyTorch": "torch"}
TOLERANCES = {"float32": 1e-4, "float64": 1e-11}
Shape = tuple[int, ...]
random = np.random.default_rng(0)


def real(shape: Shape) -> list[Array]:
    return [random.standard_normal(shape)]


def complex_valued(shape: Shape) -> list[Array]:
    return [random.standard_normal(shape) + 1j * random.standard_normal(shape)]


def positive_definite(shape: Shape) -> list[Array]:
    """The eigenvalues of the first term lie within about 2.9 times the root of its side."""
    a = random.standard_normal(shape)
    return [a + a.T + 4 * np.sqrt(shape[-1]) * np.eye(shape[-1])]


def equations(shape: Shape) -> list[Array]:
    """They are well conditioned, so that answers can be compared, but still need pivoting."""
    n = shape[-1]
    order = np.argsort(random.random(shape[:-1]))
    a = random.uniform(-1, 1, shape) + 3 * np.sqrt(n) * (order[..., None] == np.arange(n))
    return [a, random.standard_normal((*shape[:-1], 1))]


@dataclass(frozen=True)
class Case:
    title: str
    op: str
    inputs: Callable[[Shape], list[Array]]
    shape: Shape

    def is_among(self, names: Sequence[str]) -> bool:
        return self.op in names or f"{self.op}:{self.shape[-1]}" in names


CASES = [
    Case("`cholesky`, 4096", "cholesky", positive_definite, (4096, 4096)),
    Case("`solve`, 4096", "solve", equations, (4096, 4096)),
    Case("100,000 solves of 4 x 4", "solve", equations, (100000, 4, 4)),
    Case("1,000 solves of 64 x 64", "solve", equations, (1000, 64, 64)),
    Case("`qr`, 2048", "qr", real, (2048, 2048)),
    Case("`eigh`, 1024", "eigh", positive_definite, (1024, 1024)),
    Case("`svd`, 1024", "svd", real, (1024, 1024)),
    *(Case(f"`rfft`, 10,000 rows of {n:,}", "rfft", real, (10000, n)) for n in (400, 1024, 4410)),
    Case("`irfft`, 10,000 rows of 1,024", "irfft", complex_valued, (10000, 513)),
    Case("`fft`, one row of 4,096", "fft", complex_valued, (4096,)),
    Case("`fft`, 2^22", "fft", complex_valued, (1 << 22,)),
    Case("`fft`, 1,000,003", "fft", complex_valued, (1000003,)),
    Case("2-D `fft`, 2048 x 2048", "fft2", complex_valued, (2048, 2048)),
]


def in_precision(x: Array, dtype: str) -> Array:
    return x.astype(np.promote_types(dtype, np.complex64) if np.iscomplexobj(x) else dtype)


def measure(
    case: Case, dtype: str, contenders: Sequence[Contender], rounds: int
) -> dict[str, float]:
    inputs = [in_precision(x, dtype) for x in case.inputs(case.shape)]
    with tempfile.TemporaryDirectory() as folder:
        store(inputs, Path(folder))
        ours, *others = (c.load(case.op, "=" * len(inputs), Path(folder)) for c in contenders)
    for contender, theirs in zip(contenders[1:], others, strict=True):
        if ours is None or theirs is None or not agree(ours, theirs, TOLERANCES[dtype]):
            raise SystemExit(f"{case.title}, {dtype}: Rill and {contender.name} disagree")
    turns = {c.name: partial(c.time, 0.25) for c in contenders}
    alternate(turns, 1)  # a warm-up
    return alternate(turns, rounds)


def main() -> None:
    parser = common_options(__doc__)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--dtypes", nargs="+", choices=TOLERANCES, default=list(TOLERANCES))
    options = parser.parse_args()
    print(run(["tools/rill", "devices"], AVX2 if options.avx2 else {}).output)
    print(*(f"{PACKAGES[p]} {version(PACKAGES[p])}" for p in options.peers), sep=", ", end="\n\n")
    print("| Milliseconds | dtype | Rill", *options.peers, "Times the best peer |", sep=" | ")
    print("|---" * (len(options.peers) + 4) + "|")
    with ExitStack() as stack:
        contenders = [stack.enter_context(Contender("Rill", options))]
        contenders += [
            stack.enter_context(Contender(p, options, "numerics")) for p in options.peers
        ]
        for case in (c for c in CASES if not options.only or c.is_among(options.only)):
            for dtype in options.dtypes:
                ours, *others = measure(case, dtype, contenders, options.rounds).values()
                cells = [f"{1e3 * seconds:.4g}" for seconds in (ours, *others)]
                cells.append(f"**{min(others) / ours:.2f}**")
                print(f"| {case.title} | {dtype} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
