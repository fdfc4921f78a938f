"""Race models on an NVIDIA GPU, through Rill and PyTorch. Run it with `make bench-gpu`.

The weights are random, so nothing is downloaded. Inputs and results stay on the device, and each
run is waited for. PyTorch replays a CUDA graph, and its best form counts.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from contender import Contender, common_options
from harness import alternate, run

Run = Callable[..., torch.Tensor]


class First(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.model(*inputs)[0]


def classifier(name: str) -> torch.nn.Module:
    """Its batch norms keep the values in range, and are folded in as an exporter's are."""
    import torchvision
    from torch.fx.experimental.optimization import fuse

    model = torchvision.models.get_model(name)
    for label, layer in model.named_modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.data *= 0.1 if label.endswith("bn3") else 1
    model.train()(torch.randn(4, 3, 64, 64))
    return torch.nn.Sequential(fuse(model.eval()))


def transformer(kind: str, **sizes: int) -> torch.nn.Module:
    import transformers

    model = getattr(transformers, f"{kind}Model")(getattr(transformers, f"{kind}Config")(**sizes))
    return First(model.encoder if kind == "Whisper" else model)


SMALL = {"hidden_size": 384, "intermediate_size": 1536}
MODELS: dict[str, Callable[[], torch.nn.Module]] = {
    "ResNet-50": partial(classifier, "resnet50"),
    "MobileNetV2": partial(classifier, "mobilenet_v2"),
    "MiniLM": partial(transformer, "Bert", num_hidden_layers=6, num_attention_heads=12, **SMALL),
    "DINOv2-small": partial(transformer, "Dinov2", num_attention_heads=6, **SMALL),
    "Whisper-tiny's encoder": partial(transformer, "Whisper"),
}


@dataclass(frozen=True)
class Case:
    model: str
    shape: tuple[int, ...]

    @property
    def title(self) -> str:
        return f"{self.model}, {' x '.join(map(str, self.shape[: 1 + (len(self.shape) == 2)]))}"

    def folder(self, options: argparse.Namespace) -> Path:
        return Path(options.folder, "".join(c for c in self.title if c.isalnum()))

    def make(self) -> tuple[torch.nn.Module, torch.Tensor]:
        torch.manual_seed(0)
        x = (
            torch.randint(1000, 20000, self.shape)
            if len(self.shape) == 2
            else torch.randn(self.shape)
        )
        return MODELS[self.model]().eval(), x


CASES = [
    *(
        Case(m, (n, 3, 224, 224))
        for m in ("ResNet-50", "MobileNetV2", "DINOv2-small")
        for n in (1, 32)
    ),
    *(Case("MiniLM", shape) for shape in ((1, 16), (32, 64), (256, 128))),
    *(Case("Whisper-tiny's encoder", (n, 80, 3000)) for n in (1, 8)),
]


def export(case: Case, options: argparse.Namespace) -> None:
    folder = case.folder(options)
    if (folder / "inputs.npz").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(2)
    with torch.no_grad():
        model, x = case.make()
        sizes = {"input_names": ["x"], "dynamic_axes": {"x": [0]}, "opset_version": 17}
        torch.onnx.export(model, (x[:2],), folder / "model.onnx", dynamo=False, **sizes)
    np.save(folder / "x.npy", x.numpy())
    np.savez(folder / "inputs.npz", allow_pickle=False, **{"0 x": x.numpy()})


def on_gpu(cache: Path) -> dict[str, str]:
    return {"RILL_DEVICE": "gpu:0", "RILL_STRICT": "1", "RILL_CACHE": str(cache)}


def loaded(case: Case, options: argparse.Namespace, cache: Path) -> Contender:
    folder = case.folder(options)
    ours = Contender("Rill", options, "model", more=on_gpu(cache))
    ours.ask(f"load {folder / 'model.onnx'}\t{folder}")
    return ours


def prepare(case: Case, options: argparse.Namespace) -> None:
    """A first run fills the cache of programs, which is slow enough to share among the cores."""
    export(case, options)
    with loaded(case, options, options.caches["Rill"]):
        pass


def captured(model: Run, x: torch.Tensor) -> tuple[torch.cuda.CUDAGraph, torch.Tensor]:
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            model(x)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = model(x)
    graph.replay()
    return graph, y


def seconds_of(graph: torch.cuda.CUDAGraph, least: float) -> float:
    start, runs = time.perf_counter(), 0
    while not runs or time.perf_counter() - start < least:
        graph.replay()
        torch.cuda.synchronize()
        runs += 1
    return (time.perf_counter() - start) / runs


def best_graph(
    forms: Sequence[tuple[Run, torch.Tensor]], tf32: bool
) -> tuple[torch.cuda.CUDAGraph, torch.Tensor]:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
    return min((captured(*form) for form in forms), key=lambda g: seconds_of(g[0], 0.03))


def forms_of(case: Case, options: argparse.Namespace) -> list[tuple[Run, torch.Tensor]]:
    model, x = case.make()
    forms = [(model.cuda(), x.cuda())]
    if x.ndim == 4:
        last = {"device": "cuda", "memory_format": torch.channels_last}
        forms.append((case.make()[0].to(**last), x.to(**last)))
    return [*forms, (torch.compile(model), forms[0][1])] if options.compile else forms


def race(case: Case, options: argparse.Namespace) -> None:
    folder, forms = case.folder(options), forms_of(case, options)
    exact, expected = best_graph(forms, False)
    turns = {"PyTorch": partial(seconds_of, exact, 0.1)}
    turns["TF32"] = partial(seconds_of, best_graph(forms, True)[0], 0.1)
    with ExitStack() as stack:
        for name, cache in options.caches.items():
            ours = stack.enter_context(loaded(case, options, cache))
            error = (torch.from_numpy(np.load(folder / "out.npy")) - expected.cpu()).norm()
            if not error <= 1e-3 * expected.norm().item():
                raise SystemExit(f"{case.title}: Rill does not agree with PyTorch")
            turns[name] = partial(ours.time, 0.1)
        alternate(turns, 1)
        seconds = alternate(turns, options.rounds)
    cells = [f"{1e3 * seconds[name]:.3g}" for name in (*options.caches, "PyTorch", "TF32")]
    ratios = [f"**{seconds['PyTorch'] / seconds[name]:.2f}**" for name in options.caches]
    print("|", " | ".join([case.title, *cells, *ratios]), "|", flush=True)


def main() -> None:
    parser = common_options(__doc__)
    parser.add_argument("--folder", type=Path, default=Path("bench/gpu-models"))
    parser.add_argument("--tune", type=float, default=0, help="seconds for each case")
    parser.add_argument("--compile", action="store_true", help="try torch.compile too")
    options = parser.parse_args()
    cases = [c for c in CASES if not options.only or any(w in c.title for w in options.only)]
    options.caches = {"Rill": options.folder / "untuned"}
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(partial(prepare, options=options), cases))
    for case in cases if options.tune else ():
        options.caches["Tuned"] = options.folder / "tuned"
        files = [str(case.folder(options) / name) for name in ("model.onnx", "x.npy")]
        run(
            ["tools/rill", "tune", *files, "--seconds", str(options.tune)],
            on_gpu(options.caches["Tuned"]),
        )
    torch.backends.cudnn.benchmark = True
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    ratios = [f"{name}, times PyTorch" for name in options.caches]
    cells = ["Milliseconds", *options.caches, "PyTorch", "PyTorch with TF32", *ratios]
    print("|", " | ".join(cells), "|\n" + "|---" * len(cells) + "|")
    with torch.no_grad():
        for case in cases:
            race(case, options)


if __name__ == "__main__":
    main()
