"""Race ONNX files through Rill, ONNX Runtime and OpenVINO. Run it with `make bench-models`."""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from contender import AVX2, Array, Contender, common_options, pinned, script
from harness import REUSE_MEMORY, alternate, environment, run
from model_peer import PEERS, Inputs

random = np.random.default_rng(0)


@dataclass(frozen=True)
class Case:
    title: str
    model: str  # in tests/onnx/zoo.py
    inputs: Callable[[], Sequence[Inputs]] | None = None  # the zoo's first set, if there are none
    gflop: float = 0  # of its products and convolutions, done in the plain way
    tolerance: float = 1e-3


def normal(*shape: int) -> Callable[[], list[Inputs]]:
    return lambda: [{"x": random.standard_normal(shape, np.float32)}]


def tokens(rows: int, lengths: Sequence[int], with_types: bool = True) -> list[Inputs]:
    def one(length: int) -> Inputs:
        ids = random.integers(1000, 20000, (rows, length))
        types = {"token_type_ids": 0 * ids} if with_types else {}
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), **types}

    return [one(length) for length in lengths]


def encoder_gflop(layers: int, width: int, rows: int, length: int) -> float:
    return 2e-9 * layers * rows * length * width * (12 * width + 2 * length)


def minilm(title: str, rows: int, lengths: Sequence[int]) -> Case:
    gflop = sum(encoder_gflop(6, 384, rows, length) for length in lengths)
    return Case(title, "minilm", partial(tokens, rows, lengths), gflop)


def pictures(title: str, model: str, gflop: float) -> list[Case]:
    return [Case(f"{title}, {n}", model, normal(n, 3, 224, 224), n * gflop) for n in (1, 8)]


NAMED = [
    *pictures("ResNet-50", "resnet50_script", 8.18),
    *pictures("MobileNetV2", "mobilenetv2_script", 0.602),
    Case(
        "DINOv2-small, 1",
        "dinov2_script",
        normal(1, 3, 224, 224),
        encoder_gflop(12, 384, 1, 257) + 0.12,
    ),
    Case(
        "Whisper-tiny's encoder",
        "whisper_encoder_script",
        normal(1, 80, 3000),
        encoder_gflop(4, 384, 1, 1500) + 1.88,
    ),
    minilm("MiniLM, 1 x 16", 1, [16]),
    minilm("MiniLM, 32 x 64", 32, [64]),
    # A last bit can change what a number is rounded to. The peers are 0.14 from each other here.
    Case("Quantised MiniLM, 32 x 64", "minilm_int8", partial(tokens, 32, [64]), tolerance=0.2),
]
STREAM = minilm("MiniLM, 1,000 lengths from 4 to 128", 1, random.integers(4, 129, 1000).tolist())
OTHERS = [
    Case("DistilBERT, 4 x 100", "distilbert_dynamo", partial(tokens, 4, [100], False)),
    Case("DINOv2-small by dynamo", "dinov2_dynamo"),
    Case("T5", "t5_script"),
    Case("GPT-2 with a cache", "gpt2_with_cache_script"),
    Case("Whisper's decoder", "whisper_decoder_dynamo"),
    Case("Wav2Vec2", "wav2vec2_script"),
    Case("DETR", "detr_script"),
    Case("DeepLab", "deeplab_script"),
    Case("SegFormer", "segformer_script"),
    Case("Swin", "swin_script"),
    Case("RAFT", "raft_script"),
    Case("Mask R-CNN", "mask_rcnn_script"),
    Case("An LSTM and a GRU", "tagger_script"),
    Case("Piper", "piper"),
    Case("MiniLM in float16", "minilm_float16", partial(tokens, 2, [24]), tolerance=0.02),
    Case("ResNet-50 in int8", "resnet50_qdq", tolerance=0.1),
]


def fetch(model: str, options: argparse.Namespace) -> Path:
    place: Path = options.zoo / model
    if not (place / "inputs-0.npz").exists():
        maker = Path(__file__).parents[1] / "tests/onnx/zoo.py"
        subprocess.run([sys.executable, "-B", maker, options.zoo, model], check=True)
    return place / "model.onnx"


@contextmanager
def staged(case: Case, options: argparse.Namespace) -> Iterator[tuple[str, Path]]:
    """The line that has a contender load the case, and where it leaves its answer."""
    path = fetch(case.model, options)
    sets = case.inputs() if case.inputs else [np.load(path.with_name("inputs-0.npz"))]
    with tempfile.TemporaryDirectory() as folder:
        entries = {f"{i} {name}": x for i, inputs in enumerate(sets) for name, x in inputs.items()}
        np.savez(Path(folder, "inputs.npz"), allow_pickle=False, **entries)
        yield f"load {path}\t{folder}", Path(folder, "out.npy")


def agreeing(case: Case, answers: Mapping[str, Array]) -> list[str]:
    """Rill must agree with a peer. One that differs from both of those is left out."""
    ours = answers["Rill"].astype(np.float64)
    most = case.tolerance * np.linalg.norm(ours)
    names = [name for name, theirs in answers.items() if np.linalg.norm(ours - theirs) <= most]
    if len(names) < min(len(answers), 2):
        raise SystemExit(f"{case.title}: no peer agrees with Rill")
    return names


def heading(unit: str, options: argparse.Namespace, *more: str) -> None:
    cells = [unit, *options.names, "Times the better peer", *more]
    print("\n|", " | ".join(cells), "|\n" + "|---" * len(cells) + "|")


def row(title: str, figures: Mapping[str, float], options: argparse.Namespace, *more: str) -> None:
    """Less is better."""
    cells = [
        f"{figures[name]:.4g}" if figures.get(name, math.inf) < math.inf else ""
        for name in options.names
    ]
    best = min((figure for name, figure in figures.items() if name != "Rill"), default=math.nan)
    print("|", " | ".join([title, *cells, f"**{best / figures['Rill']:.2f}**", *more]), "|")
    sys.stdout.flush()


def race(cases: Sequence[Case], options: argparse.Namespace) -> None:
    heading("Milliseconds", options, "Of the FMA limit")
    for case in cases:
        with ExitStack() as stack:
            load, out = stack.enter_context(staged(case, options))
            everyone = [stack.enter_context(Contender(n, options, "model")) for n in options.names]
            answers = {c.name: np.load(out) for c in everyone if c.ask(load) != "absent"}
            names = agreeing(case, answers)
            turns = {c.name: partial(c.time, 0.25) for c in everyone if c.name in names}
            if case is not STREAM:  # whose point is that its shapes are new
                alternate(turns, 1)
            seconds = alternate(turns, options.long_rounds if case is STREAM else options.rounds)
            limit = float(everyone[0].ask("limits").split()[1]) if case.gflop else math.inf
        share = f"{1e9 * case.gflop / seconds['Rill'] / limit:.0%}" if case.gflop else ""
        row(case.title, {name: 1e3 * s for name, s in seconds.items()}, options, share)


def start_afresh(name: str, load: str, options: argparse.Namespace) -> tuple[float, float]:
    with Contender(name, options, "model", reuses_memory=False) as contender:
        first = float(contender.ask(load))
        run_time = min(contender.time(0) for _ in range(2))
        return 1e3 * (first - run_time), float(contender.ask("peak")) / 2**20


def starts(cases: Sequence[Case], options: argparse.Namespace) -> None:
    found: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for case in cases:
        with staged(case, options) as (load, _):
            for name in options.names * options.long_rounds:
                tries = found.setdefault(case.title, {}).setdefault(name, [])
                tries.append(start_afresh(name, load, options))
    for i, unit in enumerate(["Milliseconds to the first answer, less one run", "Peak MiB"]):
        heading(unit, options)
        for title, each in found.items():
            row(title, {n: statistics.median(t[i] for t in each[n]) for n in each}, options)


def settings_of(name: str, options: argparse.Namespace) -> dict[str, str]:
    reuse = {} if name == "Rill" else {"GLIBC_TUNABLES": REUSE_MEMORY}
    return (AVX2 if options.avx2 else {}) | reuse


def generation(options: argparse.Namespace) -> None:
    text, count = "Once upon a time, in a village by the sea, there lived", "128"
    said: dict[str, list[bytes]] = {}

    def per_token(name: str, folder: str) -> float:
        command = script("model_jobs.py", "generate", name, folder, text, count)
        if name == "Rill":
            command = ["examples/generate", "--ids", "--tokens", count, folder, text]
        settings = environment(settings_of(name, options))
        with subprocess.Popen(pinned(command, options), 0, stdout=-1, env=settings) as process:
            assert process.stdout
            pieces = [(p, time.perf_counter()) for p in iter(partial(process.stdout.read, 99), b"")]
        times = [when for piece, when in pieces for _ in piece.split()]
        if not times and name == "OpenVINO":  # it lacks some of these models' ops
            return math.inf
        said[name] = b"".join(piece for piece, _ in pieces).split()
        return 1e3 * (times[-1] - times[0]) / (len(times) - 1)

    heading("Milliseconds for a token", options)
    for title, model in ("SmolLM2-135M", "smollm2"), ("The same in 4 bits", "smollm2_int4"):
        said.clear()
        folder = str(fetch(model, options).parent)
        turns = {name: partial(per_token, name, folder) for name in options.names}
        row(title, alternate(turns, options.long_rounds), options)
        for name in (n for n in said if said[n][:32] != said["Rill"][:32]):
            print(f"{name} chose other tokens than Rill")


def make_photos(folder: Path, count: int) -> None:
    """Noise at several scales, which takes about as many bytes as a photo of this size."""
    from PIL import Image

    for i in range(count):
        size = (500, 375) if i % 4 else (375, 500)
        noises = (random.integers(0, 256, (n, n, 3), np.uint8) for n in (4, 16, 64, 256))
        layers = [np.asarray(Image.fromarray(noise).resize(size)) // 4 for noise in noises]
        Image.fromarray(sum(layers[1:], layers[0])).save(folder / f"{i:04}.jpg", quality=92)


def classification(options: argparse.Namespace) -> None:
    chances: dict[str, Array] = {}

    def seconds(name: str, model: str, folder: str) -> float:
        program = ["examples/classify"] if name == "Rill" else script("model_jobs.py", "classify")
        done = run(pinned([*program, model, folder], options), settings_of(name, options))
        chances[name] = np.array([float(line.split()[-1]) for line in done.output.splitlines()])
        return done.seconds

    heading(f"Seconds for {options.photos:,} JPEGs", options)
    with tempfile.TemporaryDirectory() as folder:
        make_photos(Path(folder), options.photos)
        for title, model in ("ResNet-50", "resnet50_script"), ("MobileNetV2", "mobilenetv2_script"):
            path = str(fetch(model, options))
            turns = {name: partial(seconds, name, path, folder) for name in options.names[:2]}
            row(title, alternate(turns, options.long_rounds), options)
            agreeing(Case(title, model, tolerance=0.1), chances)  # Pillow rounds to bytes


def main() -> None:
    parser = common_options(__doc__)
    tables = ["runs", "stream", "starts", "generate", "classify", "others"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--long-rounds", type=int, default=3, help="for what takes seconds")
    parser.add_argument("--photos", type=int, default=1000)
    parser.add_argument("--zoo", type=Path, default=Path("tests/onnx/zoo"))
    options = parser.parse_args()
    # ONNX Runtime cannot be kept to AVX2.
    options.names = ["Rill", *(p for p in options.peers if not options.avx2 or p == "OpenVINO")]
    print(run(["tools/rill", "devices"], settings_of("Rill", options)).output)
    print(
        *(f"{p} {version(p)}" for p in ("onnxruntime", "onnxruntime-genai", "openvino")), sep=", "
    )

    def chosen(cases: Sequence[Case]) -> list[Case]:
        return [c for c in cases if not options.only or any(w in c.title for w in options.only)]

    jobs: dict[str, Callable[[argparse.Namespace], None]] = {
        "runs": partial(race, chosen(NAMED)),
        "stream": partial(race, [STREAM]),
        "starts": partial(starts, chosen(NAMED)),
        "generate": generation,
        "classify": classification,
        "others": partial(race, chosen(OTHERS)),
    }
    for table in options.tables:
        jobs[table](options)


if __name__ == "__main__":
    main()
