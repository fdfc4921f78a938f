"""Time Rill beside NumPy, PyTorch, JAX and ONNX Runtime. Run it with `make bench`."""

import gzip
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from contender import AVX2, Array, Contender, agree, common_options, store
from harness import alternate, run
from tensor_peer import PEERS

DATASET = Path("/usr/share/datasets/fashion-mnist")
SQUARE, MATRIX = (4096, 4096), 4 * 4096**2
PACKAGES = {
    "NumPy": "numpy",
    "PyTorch": "torch",
    "torch.compile": "torch",
    "JAX": "jax",
    "ONNX Runtime": "onnxruntime",
}
random = np.random.default_rng(0)


def normal(*shapes: tuple[int, ...], scale: float = 1) -> list[Array]:
    return [scale * random.standard_normal(shape, np.float32) for shape in shapes]


def network() -> list[Array]:
    weights = normal((784, 256), (256,), (256, 10), (10,), scale=0.05)
    return [*normal((128, 784)), random.integers(0, 10, 128), *weights]


def images() -> list[Array]:
    files = (DATASET / f"{name}-images-idx3-ubyte.gz" for name in ("t10k", "train"))
    pixels = (np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8, offset=16) for f in files)
    return [x.reshape(-1, 784).astype(np.float32) - 128 for x in pixels]


def minilm(lines: int, tokens: int) -> list[Array]:
    """Random weights of its sizes, in the order of examples/bert.c."""

    def linear(outputs: int, inputs: int) -> list[Array]:
        return normal((outputs, inputs), (outputs,), scale=0.05)

    def norm() -> list[Array]:
        gain, bias = normal((384,), (384,), scale=0.05)
        return [gain + 1, bias]

    inputs: list[Array] = [random.integers(0, 30522, (lines, tokens))]
    inputs += [np.arange(tokens) < random.integers(tokens * 3 // 4, tokens + 1, (lines, 1))]
    inputs += normal((30522, 384), (512, 384)) + norm()
    for _ in range(6):
        inputs += linear(1152, 384) + linear(384, 384) + norm()
        inputs += linear(1536, 384) + linear(384, 1536) + norm()
    return inputs


@dataclass(frozen=True)
class Case:
    title: str
    name: str
    inputs: Callable[[], list[Array]]
    bytes: int = 0
    flops: int = 0
    is_program: bool = False  # Rill's side; the peers run the case of the same name
    peers: Collection[str] = tuple(PEERS)
    tolerance: float = 1e-3


def matrices(n: int) -> Callable[[], list[Array]]:
    return partial(normal, *[SQUARE] * n)


def encoding(lines: int, tokens: int) -> Case:
    flops = 12 * lines * tokens * 384 * (12 * 384 + 2 * tokens)
    return Case(f"MiniLM, {lines} x {tokens}", "minilm", partial(minilm, lines, tokens), 0, flops)


def pixels(side: int, least: int = 0) -> list[Array]:
    return [random.integers(least, 256, (side, side), np.uint8)]


def labels(bins: int) -> list[Array]:
    return [random.integers(0, bins, SQUARE)]


def binning(title: str, name: str, inputs: Callable[[], list[Array]]) -> Case:
    """PyTorch's histc() puts some values on the other side of an edge."""
    return Case(title, name, inputs, peers=("NumPy", "PyTorch"), tolerance=1e-2)


def both_ways(case: Case) -> list[Case]:
    return [case, replace(case, title=f"{case.title}, as a program", is_program=True)]


CASES = [
    Case("`a + b`, 16M", "add", matrices(2), 3 * MATRIX),
    Case("`tanh(a*b + c) * 0.5 + a`, 16M", "fused", matrices(3), 4 * MATRIX),
    Case("Sum of all", "sum", matrices(1), MATRIX),
    Case("Sum along rows", "sum_rows", matrices(1), MATRIX),
    Case("Sum down columns", "sum_columns", matrices(1), MATRIX),
    Case("Softmax", "softmax", matrices(1), 2 * MATRIX),
    Case("Layer norm", "layer_norm", partial(normal, SQUARE, (4096,), (4096,)), 2 * MATRIX),
    Case("Transpose", "transpose", matrices(1), 2 * MATRIX),
    Case("Matmul 2048", "matmul", partial(normal, *[(2048, 2048)] * 2), flops=2 * 2048**3),
    Case("Batched matmul", "matmul", partial(normal, (384, 64, 32), (384, 32, 64)), 3 << 22),
    Case("10,000 adds of 16, chained", "chained_adds", partial(normal, (16,), (16,))),
    Case("10,000 adds of 16, each awaited", "awaited_adds", partial(normal, (16,), (16,))),
    *both_ways(Case("Training step", "train", network, flops=2 * 128 * 256 * (2 * 784 + 3 * 10))),
    Case("Nearest neighbour", "nearest", images, flops=2 * 10000 * 60000 * 784),
    *both_ways(encoding(32, 64)),
    *both_ways(encoding(1, 16)),
    binning("`bincount`, 16M uint8", "bincount", partial(pixels, 4096)),
    binning("`bincount`, 16M uint8, all equal", "bincount", partial(pixels, 4096, 255)),
    binning("`bincount`, 28 x 28 uint8", "bincount", partial(pixels, 28)),
    binning(
        "`bincount`, 16M uint8, weighted", "bincount_summed", lambda: pixels(4096) + normal(SQUARE)
    ),
    binning("`bincount`, 16M int64, 1M bins", "bincount", partial(labels, 1 << 20)),
    binning("`histogram`, 16M float32, 256 bins", "histogram", matrices(1)),
    binning("`histogram`, 1,000 float32", "histogram", partial(normal, (1000,))),
    binning("`histogram`, 16M, 65,536 bins", "histogram_fine", matrices(1)),
    binning("`histogram`, 16M, no range given", "histogram_auto", matrices(1)),
    binning("`histogram`, 16M, weighted", "histogram_summed", matrices(2)),
    binning(
        "`histogram_between`, 16M, 256 bins",
        "histogram_edges",
        lambda: [*normal(SQUARE), np.sort(normal((257,))[0])],
    ),
]


def measure(case: Case, contenders: Sequence[Contender], rounds: int) -> dict[str, float]:
    inputs = case.inputs()
    start = inputs[2] if case.name == "train" else 0  # a step's change is what must agree
    with tempfile.TemporaryDirectory() as folder:
        store(inputs, Path(folder))
        names = {c: case.name for c in contenders}
        names[contenders[0]] += "_program" if case.is_program else ""
        results = {c: c.load(names[c], "=" * len(inputs), Path(folder)) for c in contenders}
    present = {c: result - start for c, result in results.items() if result is not None}
    for contender, result in present.items():
        if not agree(present[contenders[0]], result, case.tolerance):
            raise SystemExit(f"{case.title}: Rill and {contender.name} disagree")
    turns = {c.name: partial(c.time, 0.25) for c in present}
    alternate(turns, 1)  # a warm-up
    return alternate(turns, rounds)


def draw(ratios: Mapping[str, float], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(7.5, 4.5), layout="constrained")
    bars = axes.barh([title.replace("`", "") for title in ratios], list(ratios.values()))
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Rill's speed, as a multiple of the fastest peer's")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = common_options(__doc__)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the ratios in")
    options = parser.parse_args()
    # ONNX Runtime cannot be kept to AVX2.
    names = ["Rill", *(p for p in options.peers if not options.avx2 or p != "ONNX Runtime")]
    print(run(["tools/rill", "devices"], AVX2 if options.avx2 else {}).output)
    packages = dict.fromkeys(PACKAGES[name] for name in names[1:])
    print(*(f"{p} {version(p)}" for p in packages), sep=", ")
    ratios = {}
    with ExitStack() as stack:
        contenders = [stack.enter_context(Contender(name, options)) for name in names]
        bandwidth, flops = map(float, contenders[0].ask("limits").split())
        print(f"The limits are {bandwidth / 1e9:.1f} GB/s and {flops / 1e9:.0f} GFLOP/s\n")
        print("| Milliseconds", *names, "Times the best peer", "Of the limit |", sep=" | ")
        print("|---" * (len(names) + 3) + "|")
        for case in (c for c in CASES if not options.only or c.name in options.only):
            # JAX's products ignore its setting: they pass the most that AVX2 could do.
            absent = "JAX" if options.avx2 and (case.flops or case.name == "matmul") else ""
            rivals = [c for c in contenders[1:] if c.name != absent and c.name in case.peers]
            seconds = measure(case, [contenders[0], *rivals], options.rounds)
            cells = [f"{1e3 * seconds[n]:.4g}" if n in seconds else "" for n in names]
            ours = seconds.pop("Rill")
            ratio = ratios[case.title] = min(seconds.values(), default=ours) / ours
            share = max(case.bytes / bandwidth, case.flops / flops) / ours
            cells += [f"**{ratio:.2f}**", f"{share:.0%}" if share else ""]
            print(f"| {case.title} |", " | ".join(cells), "|", flush=True)
    if options.chart:
        draw(ratios, options.chart)


if __name__ == "__main__":
    main()
