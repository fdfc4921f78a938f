"""Look for cliffs: time every family of ops on seeded odd shapes, beside NumPy.

Convolution and pooling are beside PyTorch. Run it with `make bench-sweep`.
"""

import math
import statistics
import tempfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from contender import Array, Contender, agree, common_options, store
from harness import alternate

FLOATS = ("float32", "float32", "float64")
INTEGERS = ("int32", "int64", "uint8", "int16")
NUMBERS = FLOATS + INTEGERS
LEAST_RATIO = 0.8


class Draw:
    """One case's inputs, of about `size` elements."""

    def __init__(self, seed: list[int], size: int, dtypes: tuple[str, ...]) -> None:
        self.random = np.random.default_rng(seed)
        self.size = size
        self.dtype = np.dtype(self.random.choice(dtypes))
        few, side = self.between(2, 9), math.isqrt(size) | 1
        rows = min(int(self.random.choice([1, few, side, side, size // few + 1])), size)
        self.shape = rows, size // rows
        self.inputs: list[Array] = []
        self.views = ""
        self.text: list[str] = []

    def between(self, least: int, most: int) -> int:
        return int(self.random.integers(least, most + 1))

    def add(self, array: Array, view: str = "=") -> None:
        self.text.append("x".join(map(str, array.shape)) + view.strip("="))
        stored = array.mT if view == "T" else array.repeat(2, -1) if view == "S" else array
        self.inputs.append(np.ascontiguousarray(stored))
        self.views += view

    def values(self, *shape: int) -> Array:
        if self.dtype.kind == "f":
            return self.random.random(shape, self.dtype) + 0.5
        return self.random.integers(1, min(np.iinfo(self.dtype).max, 10**6), shape, self.dtype)

    def operand(self, *shape: int) -> None:
        self.add(self.values(*shape), str(self.random.choice(list("====TS"))))

    def indices(self, extent: int, *shape: int) -> None:
        self.add(self.random.integers(0, extent, shape))


def one(d: Draw) -> None:
    d.operand(*d.shape)


def two(d: Draw) -> None:
    one(d)
    one(d)


def broadcast(d: Draw) -> None:
    one(d)
    d.operand(*(d.shape, d.shape, (1, d.shape[1]), (d.shape[0], 1))[d.between(0, 3)])


def sparse(d: Draw) -> None:
    d.add(d.random.random(d.shape) < 0.3)


def looked_up(d: Draw) -> None:
    d.add(np.sort(d.values(d.shape[0])))
    one(d)


def taken(axis: int, d: Draw) -> None:
    one(d)
    d.indices(d.shape[axis], d.shape[axis])


def taken_along(d: Draw) -> None:
    one(d)
    d.indices(d.shape[1], *d.shape)


def scattered(d: Draw) -> None:
    shape = d.shape if d.shape[0] > 1 else (d.size,)
    d.add(d.values(*shape))
    d.indices(shape[0], shape[0])
    d.add(d.values(*shape))


def factors(d: Draw) -> None:
    """With up to a billion multiplications, or a tenth of that for integers."""
    most = (10**9 if d.dtype.kind == "f" else 10**8) // d.size
    one(d)
    d.operand(d.shape[1], max(min(int(d.random.choice([1, 5, 99, 999])), most, *d.shape), 1))


def normalised(d: Draw) -> None:
    one(d)
    d.add(d.values(d.shape[1]))
    d.add(d.values(d.shape[1]))


def pictures(d: Draw) -> None:
    channels = min(int(d.random.choice([1, 3, 16, 64])), d.size)
    side = max(min(math.isqrt(d.size // channels), int(d.random.choice([14, 28, 57, 224]))), 2)
    d.add(d.values(max(d.size // (channels * side**2), 1), channels, side, side))


def filtered(d: Draw) -> None:
    pictures(d)
    channels = d.inputs[0].shape[1]
    d.add(d.values(max(channels, 4), channels, 3, 3))


FAMILIES: list[tuple[str, Callable[[Draw], None], tuple[str, ...]]] = [
    ("sqrt exp log tanh sin floor isnan var_rows softmax", one, FLOATS),
    ("random_uniform random_normal", one, FLOATS),
    ("negative astype transpose tile roll pad tril full", one, NUMBERS),
    ("arange", one, (*FLOATS, "int32", "int64")),
    ("add multiply maximum less remainder where", broadcast, NUMBERS),
    ("divide pow", broadcast, FLOATS),
    ("bitwise_xor", broadcast, INTEGERS),
    ("sum sum_rows sum_columns max max_rows max_columns argmax_rows argmax_columns", one, NUMBERS),
    ("count_nonzero scan_rows scan_columns sort argsort top_k unique", one, NUMBERS),
    ("searchsorted", looked_up, NUMBERS),
    ("nonzero", sparse, ("bool",)),
    ("take_rows", partial(taken, 0), NUMBERS),
    ("take_columns", partial(taken, 1), NUMBERS),
    ("take_along_axis", taken_along, NUMBERS),
    ("scatter_add", scattered, NUMBERS),
    ("concat_rows concat_columns vecdot", two, NUMBERS),
    ("matmul", factors, (*FLOATS, "int32")),
    ("layer_norm", normalised, FLOATS),
    ("conv2d", filtered, FLOATS),
    ("max_pool2d", pictures, FLOATS),
]


def is_right(name: str, draw: Draw, ours: Array, theirs: Array) -> bool:
    if name.startswith("random"):  # the streams differ
        return abs(float(ours.mean() - theirs.mean())) < 8 / math.sqrt(ours.size)
    if ours.dtype == np.float32 and name.startswith(("sum", "scan", "var")) and draw.size > 10**5:
        theirs = in_float64(name, draw)  # NumPy's long float32 sums drift
    return agree(ours, theirs, 1e-3 if draw.size < 10**7 else 2e-2)


def in_float64(name: str, draw: Draw) -> Array:
    from tensor_cases import numpy_cases

    x = draw.inputs[0].astype(np.float64)
    return np.asarray(numpy_cases()[name]({"=": x, "T": x.T, "S": x[:, ::2]}[draw.views]))


def compare(name: str, draw: Draw, rill: Contender, peer: Contender, rounds: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        store(draw.inputs, Path(folder))
        ours, theirs = (c.load(name, draw.views, Path(folder)) for c in (rill, peer))
    text = f"{name} {draw.dtype} {' '.join(draw.text)}"
    if ours is None or theirs is None or not is_right(name, draw, ours, theirs):
        raise SystemExit(f"{text}: Rill and {peer.name} disagree")
    seconds = alternate({c.name: partial(c.time, 0.01) for c in (rill, peer)}, rounds)
    ratio = seconds[peer.name] / seconds["Rill"]
    mark = " behind" if ratio < LEAST_RATIO else ""
    print(f"{text:56} {1e6 * seconds['Rill']:12.2f} us {ratio:7.2f}x{mark}", flush=True)
    return ratio


def main() -> None:
    parser = common_options(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--powers", type=int, nargs="+", default=range(9), help="of ten: the sizes")
    parser.set_defaults(rounds=5)
    options = parser.parse_args()
    ratios = []
    with (
        Contender("Rill", options) as rill,
        Contender("NumPy", options) as numpy,
        Contender("PyTorch", options) as torch,
    ):
        for names, fill, dtypes in FAMILIES:
            for name in (n for n in names.split() if not options.only or n in options.only):
                for power in options.powers:
                    draw = Draw([options.seed, zlib.crc32(name.encode()), power], 10**power, dtypes)
                    fill(draw)
                    peer = torch if name.endswith("2d") else numpy
                    ratios.append(compare(name, draw, rill, peer, options.rounds))
    behind = sum(ratio < LEAST_RATIO for ratio in ratios)
    print(f"{behind} of {len(ratios)} are under {LEAST_RATIO} times the peer's speed.", end=" ")
    print(f"The least is {min(ratios):.2f}, and the median {statistics.median(ratios):.2f}.")


if __name__ == "__main__":
    main()
