"""Check and time examples/embed beside sentence-transformers. Run it with `make bench-embed`."""

import argparse
import os
import re
import shutil
import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from harness import REUSE_MEMORY, alternate, run

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FILES = ["config.json", "vocab.txt", "model.safetensors"]
PEER = [sys.executable, str(Path(__file__).with_name("embed_peer.py"))]
PEER_BATCHES = (16, 32, 64)
AWKWARD = [
    "",
    "Où est la crème brûlée? Größe, İstanbul, ΟΔΟΣ, Tiếng Việt, Привет",
    "今天天气很好。東京タワーへ行きました。안녕하세요 नमस्ते مرحبا",
    "Nice 😀 👍🏽 👨‍👩‍👧 ❤️ 🇫🇷 🫠",
    "a [MASK] b\tc\x00d\u200be\ufffd\u00a0f\u2028g " + "x" * 101,
    "word " * 2000,
]


def sample_text(count: int) -> str:
    """Sentences from the language reference that comes with Python."""
    paragraphs = (" ".join(p.split()) for text in topics.values() for p in text.split("\n\n"))
    sentences = dict.fromkeys(s for p in paragraphs for s in re.split(r"(?<=[.?]) (?=[A-Z])", p))
    return "".join(f"{line}\n" for line in [*list(sentences)[:count], *AWKWARD])


def generate_model(real: str, folder: Path) -> str:
    from transformers import BertConfig, BertModel, set_seed

    set_seed(0)
    sizes = {"hidden_size": 48, "intermediate_size": 80, "num_attention_heads": 4}
    config = BertConfig(num_hidden_layers=2, initializer_range=0.3, **sizes)
    BertModel(config).save_pretrained(folder)
    for name in ("vocab.txt", "tokenizer_config.json"):
        shutil.copy(Path(real, name), folder)
    return str(folder)


def compare(options: argparse.Namespace, model: str, folder: Path) -> None:
    source, workers = folder / "in.txt", options.workers
    source.write_text(sample_text(options.lines))
    peak: dict[str, float] = {}

    def ours() -> float:
        command = ["examples/embed", "--model", model, "--device", options.device]
        result = run([*command, str(source), f"{folder}/ours.npy"], {"RILL_WORKERS": workers})
        peak["Rill"] = result.peak_mib
        return result.seconds

    def theirs(name: str, batch: int) -> float:
        settings = {"OMP_NUM_THREADS": workers, "GLIBC_TUNABLES": REUSE_MEMORY}
        result = run([*PEER, model, str(source), f"{folder}/theirs.npy", str(batch)], settings)
        peak[name] = result.peak_mib
        return float(result.output)

    names = {f"sentence-transformers, batches of {n}": n for n in options.batches}
    peers = {name: partial(theirs, name, n) for name, n in names.items()}
    seconds = alternate({"Rill": ours, **peers}, options.rounds)
    a, b = (np.load(folder / f"{who}.npy").astype(float) for who in ("ours", "theirs"))
    cosines = (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    print(f"\n{len(a)} lines on {options.device}: the least cosine is {cosines.min():.9f}")
    if not cosines.min() >= 0.99999:
        raise SystemExit(f"line {np.argmin(cosines) + 1} differs")
    for name, median in seconds.items():
        print(f"  {name:40} {median:6.2f} s {peak[name]:6.0f} MiB")
    rill = seconds.pop("Rill")
    print(f"Rill is {min(seconds.values()) / rill:.2f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help=f"a folder; by default, {MODEL} is downloaded")
    parser.add_argument("--generated", action="store_true", help="a small random model instead")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--lines", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--batches", type=int, nargs="+", default=PEER_BATCHES)
    parser.add_argument("--workers", default=str(len(os.sched_getaffinity(0))))
    options = parser.parse_args()
    print(*(f"{p} {version(p)}" for p in ("sentence-transformers", "transformers", "torch")))
    from huggingface_hub import snapshot_download

    model = options.model or snapshot_download(MODEL, allow_patterns=[*FILES, "*.json"])
    with tempfile.TemporaryDirectory() as folder:
        if options.generated:
            model = generate_model(model, Path(folder, "model"))
        compare(options, model, Path(folder))


if __name__ == "__main__":
    main()
