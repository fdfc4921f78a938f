"""Real models, beside ONNX Runtime. Each is fetched or exported the first time."""

import sys
import wave

import numpy as np
import pytest
import zoo
from commands import BUILD, run
from running import Model, distance, session
from test_examples import GENERATE, check_classify, greedy, write_pictures

import onnx
from onnx import helper

# Their outputs jump where a number is rounded, or a phase wraps round, so the last bit of any sum
# can change them. Each node is compared by itself instead, and quantized results as a whole too.
JUMPY = ["kokoro", "kokoro_int8", "minilm_int8", "resnet50_qdq", "resnet50_qoperator"]


@pytest.fixture
def fetch(request):
    return lambda name: zoo.fetch(request.config.getoption("zoo"), name)


@pytest.mark.parametrize("name", [name for name in zoo.MAKERS if name not in JUMPY])
def test_model(scope, fetch, name):
    path, sets = fetch(name)
    ours, theirs = Model(scope, path), session(path)
    for inputs in sets:
        for a, b in zip(ours(inputs), theirs.run(None, inputs), strict=True):
            assert b.size and distance(a, b) < 1e-3


@pytest.mark.parametrize("name", JUMPY)
def test_each_node(scope, fetch, name):
    path, (*_, inputs) = fetch(name)
    whole, model = Model(scope, path)(inputs), onnx.load(path)
    graph, results = model.graph, [port.name for port in model.graph.output]
    for node in graph.node:
        graph.output.extend(
            onnx.ValueInfoProto(name=x) for x in node.output if x and x not in results
        )
    names = [port.name for port in graph.output]
    values = dict(zip(names, session(model).run(None, inputs), strict=True)) | inputs
    values |= {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    assert [x.shape for x in whole] == [values[x].shape for x in results]
    for node in graph.node:
        ports = [
            [onnx.ValueInfoProto(name=x) for x in dict.fromkeys(side) if x]
            for side in (node.input, node.output)
        ]
        alone = Model(
            scope,
            helper.make_model(
                helper.make_graph([node], "g", *ports), opset_imports=model.opset_import
            ),
        )
        for result, ours in zip(alone.outputs, alone(values), strict=True):
            theirs = values[result]
            assert np.array_equal(ours, theirs, equal_nan=True) or distance(ours, theirs) < 1e-3, (
                node.name
            )


def test_quantized_minilm_is_as_close_as_openvinos(scope, fetch):
    sys.modules["openvino_telemetry"] = None  # or it would call home
    import openvino

    path, _ = fetch("minilm_int8")
    ours, theirs = Model(scope, path), session(path, optimized=True)
    other = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    distances = []
    for inputs in (inputs for _ in range(10) for inputs in zoo.tokens()):
        expected = theirs.run(None, inputs)[0]
        distances.append([distance(y[0], expected) for y in (ours(inputs), other(inputs))])
    print("Rill's and OpenVINO's mean distances:", means := np.mean(distances, 0))
    assert means[0] <= means[1]


@pytest.mark.parametrize("name", ["resnet50_qdq", "resnet50_qoperator"])
def test_quantized_resnet_is_far_closer_than_the_float_one(scope, fetch, name):
    path, (inputs, *_) = fetch(name)
    expected = session(path).run(None, inputs)[0]
    unquantized = session(fetch("resnet50_script")[0]).run(None, inputs)[0]
    assert distance(Model(scope, path)(inputs)[0], expected) < distance(unquantized, expected) / 2


def test_classify(fetch, tmp_path):
    write_pictures(tmp_path / "pictures")
    check_classify(fetch("mobilenetv2_dynamo")[0], 224, tmp_path / "pictures", 0.1)


@pytest.mark.parametrize("bands", [80, 128])
def test_mel(tmp_path, bands):
    from transformers import WhisperFeatureExtractor

    t = np.arange(40 * 16000) / 16000
    noise = np.random.default_rng(0).normal(size=t.size) * np.exp(-t % 7)
    samples = (8000 * np.sin(600 * t * t) + 4 * noise).astype("<i2")
    with wave.open(str(tmp_path / "sweep.wav"), "wb") as file:
        file.setparams((1, 2, 16000, t.size, "NONE", ""))
        file.writeframes(samples.tobytes())
    run(BUILD / "examples/mel", tmp_path, tmp_path, "--bands", bands)
    chunks = np.split(samples / 32768, [30 * 16000])
    expected = WhisperFeatureExtractor(bands)(chunks, sampling_rate=16000).input_features
    errors = abs(np.load(tmp_path / "sweep.npy") - np.array(expected))
    # 80 dB below a tone, float32 leaves each side about 2e-4 from the exact level.
    assert errors.max() < 5e-4
    assert errors.mean() < 5e-6


@pytest.mark.parametrize("name", ["smollm2", "smollm2_int4"])
@pytest.mark.parametrize(
    "text",
    [
        "Once upon a time",
        "<|im_start|>user\nWhat's 12+345?  Answer  in français 🙂\n\n<|im_end|>\n",
    ],
)
def test_generate(fetch, name, text):
    from tokenizers import Tokenizer

    path, _ = fetch(name)
    prompt = Tokenizer.from_file(str(path.parent / "tokenizer.json")).encode(text).ids
    ours = run(GENERATE, path.parent, text, "--tokens", 48, "--ids").stdout.split()
    assert ours == [*map(str, greedy(path, prompt, 48, 64, 2))]
