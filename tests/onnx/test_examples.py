"""The examples, on small models. test_models.py tries them on real ones."""

import json

import numpy as np
import pytest
from commands import BUILD, RILL, run
from graphs import floats, integers, parsed
from PIL import Image, ImageOps
from running import session

import onnx

CLASSIFY, GENERATE = BUILD / "examples/classify", BUILD / "examples/generate"


def prepared(path, side):
    """As torchvision does it."""
    picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    size = [n * (side * 8 // 7) // min(picture.size) for n in picture.size]
    left, top = ((n - side) // 2 for n in size)
    x = np.asarray(picture.resize(size, Image.BILINEAR))[top : top + side, left : left + side] / 255
    x = (x - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return x.transpose(2, 0, 1)[None].astype(np.float32)


def write_pictures(folder):
    def blotches(size=(90, 60)):
        return Image.fromarray(integers(0, 256, 4, 5, 3, dtype=np.uint8)).resize(
            size, Image.BICUBIC
        )

    folder.mkdir()
    for mode in "RGB", "L", "CMYK":
        blotches().convert(mode).save(folder / f"{mode}.JPG", progressive=mode == "RGB")
    for mode in "RGB", "RGBA", "P", "LA", "1":
        blotches((33, 71)).convert(mode).save(folder / f"{mode}.png")
    blotches((5, 4)).save(folder / "misnamed.jpeg", "PNG")
    for turn in range(2, 9):
        notes = Image.Exif()
        notes[0x112] = turn
        blotches().save(folder / f"turned {turn}.jpg", exif=notes)


def check_classify(model, side, folder, tolerance):
    lines = run(CLASSIFY, model, folder).stdout.splitlines()
    peer = session(model)
    assert len(lines) == len([*folder.iterdir()])
    for path, best, probability in (line.split("\t") for line in lines):
        e = np.exp(peer.run(None, {"x": prepared(path, side)})[0][0])
        assert float(probability) == pytest.approx(e.max() / e.sum(), abs=tolerance), path
        assert e[int(best)] / e.sum() == pytest.approx(e.max() / e.sum(), abs=tolerance), path


@pytest.mark.skipif(not CLASSIFY.exists(), reason="its libraries are missing")
def test_classify(tmp_path):
    text = "g (float[N, 3, 14, 14] x) => (float[N, 9] y) { f = Flatten(x) y = MatMul(f, w) }"
    model, folder = tmp_path / "model.onnx", tmp_path / "pictures"
    onnx.save(parsed(text, w=floats(588, 9) / 12), model)
    write_pictures(folder)
    check_classify(model, 14, folder, 0.015)
    for name in "RGB.JPG", "RGB.png":
        (folder / name).write_bytes((folder / name).read_bytes()[:-200])
    (folder / "L.JPG").write_bytes(b"")
    (tmp_path / "labels").write_text("\ufeff" + "a name\r\na name \ra name\n" * 3 + "\n")
    done = run(CLASSIFY, "--labels", tmp_path / "labels", model, folder, status=1)
    assert done.stdout.count("\ta name\t") == 13 and done.stderr.count("\n") == 3
    (tmp_path / "labels").write_text("a name\n" * 10)
    done = run(CLASSIFY, "--labels", tmp_path / "labels", model, folder, status=1)
    assert not done.stdout and "10 labels for 9 classes" in done.stderr


@pytest.mark.skipif(not CLASSIFY.exists(), reason="its libraries are missing")
def test_classify_again_does_only_what_is_new(tmp_path):
    text = "g (float[N, 3, 14, 14] x) => (float[N, 9] y) { f = Flatten(x) y = MatMul(f, w) }"
    model, folder, output, trace = (tmp_path / name for name in ("m.onnx", "in", "out", "trace"))
    onnx.save(parsed(text, w=floats(588, 9) / 12), model)
    write_pictures(folder)

    def classified(status=0):
        run(CLASSIFY, model, folder, "--output", output, status=status, RILL_TRACE=str(trace))
        assert output.read_text() == run(CLASSIFY, model, folder, status=status).stdout
        return sum(
            e["name"] == "compute"
            for e in json.loads(trace.read_text())["traceEvents"]
            if e["ph"] == "X"
        )

    assert classified() == 16 and classified() == 0
    (folder / "P.png").rename(folder / "M.png")
    (folder / "L.JPG").write_bytes(b"")
    (folder / "1.png").unlink()
    assert classified(status=1) == 2
    assert run(RILL, "failures", f"{output}.state").stdout.startswith(f"{folder}/L.JPG\tcompute\t")
    (folder / "L.JPG").unlink()
    onnx.save(parsed(text, w=floats(588, 9) / 12), model)
    assert classified() == 14
    before = output.read_text()
    for path in folder.iterdir():
        path.unlink()
    said = run(CLASSIFY, model, folder, "--output", output, status=1).stderr
    assert "their 14 results are kept" in said and output.read_text() == before
    run(CLASSIFY, model, folder, "--output", output, "--restart")
    assert not output.read_text()


def greedy(path, prompt, count, head_size, last):
    """ONNX Runtime's tokens, from a cache that grows."""
    peer, tokens = session(path), []
    pasts = [port for port in peer.get_inputs() if port.name.startswith("past")]
    caches = {p.name: np.zeros((1, p.shape[1], 0, head_size), np.float32) for p in pasts}
    while len(tokens) < count:
        mask = np.ones((1, len(prompt) + len(tokens)), np.int64)
        ids = np.array([tokens[-1:] or prompt])
        logits, *rest = peer.run(None, {"input_ids": ids, "attention_mask": mask, **caches})
        if (token := int(logits[0, -1].argmax())) == last:
            break
        caches = dict(zip(caches, rest, strict=True))
        tokens.append(token)
    return tokens


def write_decoder(folder):
    text = """g (int64[B, S] input_ids, int64[B, T] attention_mask, float[B, 1, P, 16] past_key,
                 float[B, 1, P, 16] past_value)
            => (float[B, S, 12] logits, float[B, 1, ?, 16] key, float[B, 1, ?, 16] value) {
        x = Gather(words, input_ids)
        used = ReduceSum<keepdims = 0>(attention_mask, one)
        before = Sub(used, one)
        last = Cast<to = 6>(before)
        length = Shape<start = 1>(attention_mask)
        total = Cast<to = 6>(length)
        y, key, value = com.microsoft.GroupQueryAttention<
            num_heads = 2, kv_num_heads = 1, do_rotary = 1>(
            x, "", "", past_key, past_value, last, total, cosines, sines)
        logits = MatMul(y, head)
    }"""
    angles = floats(5000, 8)
    weights = {"words": 2 * floats(12, 64), "head": floats(32, 12), "one": np.array([1])}
    onnx.save(
        parsed(text, cosines=np.cos(angles), sines=np.sin(angles), **weights), folder / "model.onnx"
    )
    words = ["a", "b", "Ġ", "Ċ", "ab", "Ġab", "bb", "1", "2", "12", "Ã"]
    steps = [{"type": "Digits", "individual_digits": True}, {"type": "ByteLevel"}]
    tokenizer = {
        "added_tokens": [{"id": 11, "content": "<s>"}],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "model": {
            "type": "BPE",
            "vocab": {word: i for i, word in enumerate(words)},
            "merges": [["b", "b"], "a b", ["Ġ", "ab"], "1 2"],
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    config = {"eos_token_id": [99], "context_length": 5000, "decoder": {"head_size": 16}}
    (folder / "genai_config.json").write_text(json.dumps({"model": config}))
    return [b"a", b"b", b" ", b"\n", b"ab", b" ab", b"bb", b"1", b"2", b"12", b"\xc3", b"<s>"]


@pytest.mark.skipif(not GENERATE.exists(), reason="its libraries are missing")
def test_generate(tmp_path):
    texts = write_decoder(tmp_path)
    command, trace = [GENERATE, tmp_path, "<s>ab ab abb12\n"], tmp_path / "trace.json"
    expected = greedy(tmp_path / "model.onnx", [11, 4, 5, 2, 0, 6, 7, 8, 3], 40, 16, 99)
    assert len(set(expected)) > 3
    assert run(*command, "--tokens", 40, "--ids").stdout.split() == [*map(str, expected)]
    text = b"".join(texts[token] for token in expected).decode(errors="replace")
    assert run(*command, "--tokens", 40, RILL_STRICT="1").stdout == text + "\n"
    assert "limit, 5000" in run(*command, "--tokens", 5000, status=1).stderr

    run(*command, "--tokens", 1000, "--device", "cpu", RILL_TRACE=str(trace))
    events = [e for e in json.loads(trace.read_text())["traceEvents"] if e["ph"] == "X"]
    assert sum(e["name"] == "plan" for e in events) == 2
    moved = sum(e["args"]["bytes"] for e in events if e["args"].get("layer") == "y")
    assert 0 < moved / 1000 < 1009 * 16 * 4 / 10  # for each token, a tenth of one cache
