"""Real models as users come by them: published, or from one of PyTorch's two exporters.

usage: zoo.py FOLDER [NAME...]

Each is made once, as FOLDER/NAME/model.onnx, beside inputs-N.npz files of different shapes. Weights
come from Hugging Face, apart from those of torchvision's models, which are random and seeded.
"""

import functools
import subprocess
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

import onnx

MAKERS = {}
DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
random = np.random.default_rng(0)


def fetch(folder, name):
    """The model's path, and its sets of inputs."""
    place = Path(folder) / name
    if not (place / "inputs-0.npz").exists():
        place.mkdir(parents=True, exist_ok=True)
        (place / "model.onnx").unlink(missing_ok=True)
        for i, inputs in reversed(list(enumerate(MAKERS[name](place / "model.onnx")))):
            np.savez(place / f"inputs-{i}.npz", **inputs)
    return place / "model.onnx", [dict(np.load(f)) for f in sorted(place.glob("inputs-*.npz"))]


def maker(function):
    MAKERS[function.__name__] = function
    return function


def normal(*shape):
    return random.standard_normal(shape, np.float32)


def images(*shapes):
    return [{"x": normal(n, 3, height, width)} for n, height, width in shapes]


def tokens(*names):
    sets = []
    for rows, length in (3, 24), (1, 7):
        ids = random.integers(1000, 20000, (rows, length))
        mask = np.arange(length) < length - 5 * np.arange(rows)[:, None]
        known = {"input_ids": ids, "attention_mask": mask + 0, "token_type_ids": 0 * ids}
        sets.append({name: known[name] for name in names or known})
    return sets


# ---- As published ----


def published(name, repository, file, inputs):
    def make(path):
        path.symlink_to(hf_hub_download(repository, file))
        return inputs()

    MAKERS[name] = make


def phonemes():
    """With no noise, so that the voice is the same each time."""
    return [
        {
            "input": random.integers(3, 120, (1, n)),
            "input_lengths": np.array([n]),
            "scales": np.array([0, 1, 0], np.float32),
        }
        for n in (40, 17)
    ]


def utterances():
    return [
        {
            "input_ids": np.array([[0, *random.integers(43, 68, n), 0]]),
            "style": normal(1, 256) / 8,
            "speed": np.ones(1, np.float32),
        }
        for n in (12, 7)
    ]


MINILM, KOKORO = "Xenova/all-MiniLM-L6-v2", "onnx-community/Kokoro-82M-v1.0-ONNX"
PIPER = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
published("minilm", MINILM, "onnx/model.onnx", tokens)
published("minilm_int8", MINILM, "onnx/model_quantized.onnx", tokens)
published("piper", "rhasspy/piper-voices", PIPER, phonemes)
published("kokoro", KOKORO, "onnx/model.onnx", utterances)
published("kokoro_int8", KOKORO, "onnx/model_quantized.onnx", utterances)


# ---- From PyTorch ----


def export(describe, dynamo, path):
    import torch

    torch.manual_seed(0)
    model, call, sets = describe()

    class Wrapped(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, *inputs):
            return call(self.model, *inputs)

    first = sets[0]
    varying = {
        name: [i for i in range(x.ndim) if any(s[name].shape[i] != x.shape[i] for s in sets)]
        for name, x in first.items()
    }
    if dynamo:
        auto = torch.export.Dim.AUTO
        sizes = {"dynamic_shapes": (tuple(dict.fromkeys(v, auto) for v in varying.values()),)}
    else:
        sizes = {"dynamic_axes": varying, "opset_version": 17}
    inputs = tuple(map(torch.from_numpy, first.values()))
    torch.onnx.export(Wrapped().eval(), inputs, path, input_names=[*first], dynamo=dynamo, **sizes)
    return sets


def exported(*exporters):
    def enrol(describe):
        for exporter in exporters or ("script", "dynamo"):
            make = functools.partial(export, describe, exporter == "dynamo")
            MAKERS[f"{describe.__name__}_{exporter}"] = make

    return enrol


def pretrained(kind, name, **options):
    import transformers

    return getattr(transformers, kind).from_pretrained(name, **options).float()


def called(model, *inputs):
    return model(*inputs)


def first_result(model, *inputs):
    return model(*inputs)[0]


def calibrated(model):
    """Random weights, with batch norms that keep the activations in range."""
    import torch

    for name, layer in model.named_modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.data *= 0.1 if name.endswith("bn3") else 1  # or roundings grow and grow
    with torch.no_grad():
        model.backbone.train()(torch.randn(4, 3, 160, 160))
    return model


@exported()
def resnet50():
    model = pretrained("ResNetForImageClassification", "microsoft/resnet-50")
    return model, first_result, images((2, 224, 224), (1, 224, 224))


@exported()
def mobilenetv2():
    import timm

    model = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True)
    return model, called, images((2, 224, 224), (1, 224, 224))


@exported()
def dinov2():
    model = pretrained("Dinov2Model", "facebook/dinov2-small")
    return model, first_result, images((2, 224, 224), (1, 224, 224))


@exported()
def whisper_encoder():
    model = pretrained("WhisperModel", "openai/whisper-tiny").encoder
    return model, first_result, [{"x": normal(1, 80, 3000)}]


@exported("dynamo")
def whisper_decoder():
    model = pretrained("WhisperModel", "openai/whisper-tiny").decoder
    sets = [{**t, "sound": normal(len(t["input_ids"]), 1500, 384)} for t in tokens("input_ids")]
    return model, lambda m, ids, x: m(ids, encoder_hidden_states=x, use_cache=False)[0], sets


@exported()
def wav2vec2():
    model = pretrained("Wav2Vec2ForCTC", "facebook/wav2vec2-base-960h")
    return model, first_result, [{"x": normal(2, 16000)}, {"x": normal(1, 9000)}]


@exported()
def distilbert():
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    model = pretrained("DistilBertForSequenceClassification", name)
    return model, first_result, tokens("input_ids", "attention_mask")


@exported("script")
def t5():
    def call(model, ids, mask):
        return model(ids, mask, decoder_input_ids=ids[:, :4], use_cache=False)[0]

    model = pretrained("T5ForConditionalGeneration", "google-t5/t5-small")
    return model, call, tokens("input_ids", "attention_mask")


@exported()
def gpt2_with_cache():
    import torch
    from transformers import DynamicCache

    def call(model, ids, mask, keys, values):
        cache = DynamicCache()
        for i in range(6):
            cache.update(keys[i], values[i], i)
        logits = model(ids, attention_mask=mask, past_key_values=cache, use_cache=True)[0]
        return logits, torch.stack([layer.keys for layer in cache.layers])

    sets = [
        {
            "input_ids": random.integers(0, 50000, (1, new)),
            "attention_mask": np.ones((1, past + new), np.int64),
            "keys": normal(6, 1, 12, past, 64),
            "values": normal(6, 1, 12, past, 64),
        }
        for past, new in ((5, 3), (8, 1))
    ]
    return pretrained("GPT2LMHeadModel", "distilbert/distilgpt2"), call, sets


@exported()
def detr():
    model = pretrained("DetrForObjectDetection", "facebook/detr-resnet-50")
    return model, lambda m, x: m(x)[:2], images((1, 256, 320))


@exported("script")
def mask_rcnn():
    from torchvision.models.detection import maskrcnn_resnet50_fpn

    model = maskrcnn_resnet50_fpn(
        weights_backbone=None,
        num_classes=5,
        min_size=160,
        max_size=224,
        rpn_post_nms_top_n_test=30,
        box_detections_per_img=6,
    )
    sets = [{"x": random.random((3, h, w), np.float32)} for h, w in ((120, 160), (150, 130))]
    return calibrated(model), lambda m, x: tuple(m([x])[0].values()), sets


@exported()
def deeplab():
    from torchvision.models.segmentation import deeplabv3_mobilenet_v3_large

    model = calibrated(deeplabv3_mobilenet_v3_large(weights_backbone=None))
    return model, lambda m, x: m(x)["out"], images((2, 160, 192), (1, 128, 96))


@exported()
def segformer():
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    model = SegformerForSemanticSegmentation(SegformerConfig(num_labels=19))
    return model, first_result, images((2, 128, 160), (1, 96, 96))


@exported()
def swin():
    from torchvision.models import swin_t

    return swin_t(), called, images((1, 224, 224))


@exported()
def raft():
    from torchvision.models.optical_flow import raft_small

    sets = [{"a": normal(1, 3, 128, 160), "b": normal(1, 3, 128, 160)}]
    return raft_small(), lambda m, a, b: m(a, b, 3)[-1], sets


@exported("script")
def tagger():
    from torch import nn

    def call(model, x, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
        return model[1](nn.utils.rnn.pad_packed_sequence(model[0](packed)[0])[0])

    model = nn.ModuleList([nn.LSTM(40, 96, 2, bidirectional=True), nn.GRU(192, 64)])
    sets = [
        {"x": normal(max(lengths), len(lengths), 40), "lengths": np.array(lengths)}
        for lengths in ((50, 200, 31), (9, 4))
    ]
    return model, call, sets


# ---- From ONNX Runtime's tools ----


def beside(path, name):
    return fetch(path.parent.parent, name)


@maker
def minilm_fused(path):
    from onnxruntime.transformers.optimizer import optimize_model

    source, sets = beside(path, "minilm")
    optimize_model(str(source), "bert", 12, 384).save_model_to_file(str(path))
    return sets


@maker
def minilm_float16(path):
    from onnxruntime.transformers.float16 import convert_float_to_float16

    source, sets = beside(path, "minilm")
    onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), path)
    return sets


def quantize_resnet(form, path):
    from onnxruntime import quantization

    source, sets = beside(path, "resnet50_script")

    class Samples(quantization.CalibrationDataReader):
        get_next = functools.partial(next, iter(sets[:1]), None)

    form = quantization.QuantFormat[form]
    kind = quantization.QuantType.QUInt8
    quantization.quantize_static(
        source, path, Samples(), form, per_channel=True, reduce_range=True, activation_type=kind
    )
    return sets


MAKERS["resnet50_qdq"] = functools.partial(quantize_resnet, "QDQ")
MAKERS["resnet50_qoperator"] = functools.partial(quantize_resnet, "QOperator")


def build_decoder(precision, path):
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-e", "cpu"]
    options = ["-m", DECODER, "-p", precision, "--extra_options", "hf_token=false"]
    subprocess.run([*builder, "-o", path.parent, "-c", path.parent / "cache", *options], check=True)
    model = onnx.load(path, load_external_data=False)
    for attribute in (a for node in model.graph.node for a in node.attribute):
        if attribute.name == "accuracy_level":  # which lets ONNX Runtime round activations to int8
            attribute.i = 0
    onnx.save(model, path)
    sets = []
    for past, new in (0, 9), (9, 1):
        inputs = {
            "input_ids": random.integers(100, 40000, (1, new)),
            "attention_mask": np.ones((1, past + new), np.int64),
        }
        for entry in model.graph.input:
            inputs.setdefault(entry.name, normal(1, 3, past, 64))
        sets.append(inputs)
    return sets


MAKERS["smollm2"] = functools.partial(build_decoder, "fp32")
MAKERS["smollm2_int4"] = functools.partial(build_decoder, "int4")


if __name__ == "__main__":
    for wanted in sys.argv[2:] or MAKERS:
        fetch(sys.argv[1], wanted)
