"""What the examples `generate` and `classify` do, as the peers' users would write it.

usage: model_jobs.py generate PEER FOLDER TEXT TOKENS
       model_jobs.py classify MODEL FOLDER
"""

import json
import multiprocessing
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from model_peer import PEERS, Model

WORKERS = len(os.sched_getaffinity(0))


def with_genai(folder: str, text: str, count: int) -> Iterator[int]:
    import onnxruntime_genai as genai

    config = genai.Config(folder)
    threads = {"session_options": {"intra_op_num_threads": WORKERS}}
    config.overlay(json.dumps({"model": {"decoder": threads}}))
    model = genai.Model(config)
    prompt = genai.Tokenizer(model).encode(text)
    settings = genai.GeneratorParams(model)
    settings.set_search_options(max_length=len(prompt) + count, do_sample=False)
    generator = genai.Generator(model, settings)
    generator.append_tokens(prompt)
    while not generator.is_done():
        generator.generate_next_token()
        yield int(generator.get_next_tokens()[0])


def with_a_loop(peer: str, folder: str, text: str, count: int) -> Iterator[int]:
    from tokenizers import Tokenizer

    model = PEERS[peer]()(f"{folder}/model.onnx", WORKERS)
    sizes = json.loads(Path(folder, "genai_config.json").read_text())["model"]["decoder"]
    layers = range(sizes["num_hidden_layers"])
    names = [f"past_key_values.{i}.{part}" for i in layers for part in ("key", "value")]
    empty = np.zeros((1, sizes["num_key_value_heads"], 0, sizes["head_size"]), np.float32)
    caches = dict.fromkeys(names, empty)
    new, length = Tokenizer.from_file(f"{folder}/tokenizer.json").encode(text).ids, 0
    for _ in range(count):
        length += len(new)
        given = {"input_ids": np.array([new]), "attention_mask": np.ones((1, length), np.int64)}
        logits, *rest = model(given | caches)
        caches = {name: cache.copy() for name, cache in zip(names, rest, strict=True)}
        new = [int(logits[0, -1].argmax())]
        yield new[0]


def generate(peer: str, folder: str, text: str, count: str) -> None:
    tokens = (
        with_genai(folder, text, int(count))
        if peer == "ONNX Runtime"
        else with_a_loop(peer, folder, text, int(count))
    )
    try:
        for token in tokens:
            print(token, end=" ", flush=True)
    except RuntimeError:
        sys.exit(f"{peer} cannot run {folder}")


classifier: Model


def start_classifier(path: str) -> None:
    global classifier
    classifier = PEERS["ONNX Runtime"]()(path, 1)


def label(path: Path) -> str:
    from PIL import Image

    picture = Image.open(path).convert("RGB")
    width, height = (side * 256 // min(picture.size) for side in picture.size)
    left, top = (width - 224) // 2, (height - 224) // 2
    picture = picture.resize((width, height), Image.Resampling.BILINEAR)
    x = np.asarray(picture.crop((left, top, left + 224, top + 224)), np.float32)
    means = np.array([123.675, 116.28, 103.53], np.float32)
    spreads = np.array([58.395, 57.12, 57.375], np.float32)
    logits = classifier({"x": ((x - means) / spreads).transpose(2, 0, 1)[None]})[0][0]
    return f"{path}\t{logits.argmax()}\t{1 / np.exp(logits - logits.max()).sum():.3f}"


def classify(model: str, folder: str) -> None:
    with multiprocessing.Pool(WORKERS, start_classifier, (model,)) as pool:
        print(*pool.imap(label, sorted(Path(folder).iterdir()), 4), sep="\n")


if __name__ == "__main__":
    if sys.argv[1] == "generate":
        generate(*sys.argv[2:])
    else:
        classify(*sys.argv[2:])
