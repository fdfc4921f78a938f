"""What the loader takes, and what it refuses."""

import ctypes
import os

import ml_dtypes
import numpy as np
import pytest
from binding import STATUS, RillError, function, sized
from commands import RILL, peak_mib, run
from graphs import assert_close, floats, one_node, parsed
from running import Model, Refused

import onnx
from onnx import helper, numpy_helper

each = pytest.mark.parametrize
LINEAR = "g (float[N, 3] x) => (float[N, 2] y) { y = MatMul(x, w) }"


def refusal(scope, model, **options):
    with pytest.raises(Refused) as caught:
        Model(scope, model, **options)
    return str(caught.value)


def test_everything_that_is_missing_is_named_at_once(scope):
    model = parsed("""g (float[3] x, seq(float[3]) s) => (float[3] y) {
        a = Frobnicate(x)
        b = com.microsoft.Twiddle(a)
        c = Frobnicate(b)
        d = Relu<strength = 2>(c)
        e = Pad<mode = "mirror">(d, d)
        f = Cast<to = 23>(e)
        y = If(f) <then_branch = p () => (float[3] u) { u = Hidden(x) },
                   else_branch = q () => (float[3] v) { v = RMSNormalization(x, x) }>
    }""")
    assert refusal(scope, model).split("lacks: ")[1].split(", ") == [
        "Cast to float4e2m1",
        "Frobnicate",
        "Hidden",
        'Pad with mode "mirror"',
        "RMSNormalization of opset 18",
        "Relu with the attribute strength",
        "a sequence as an input",
        "com.microsoft.Twiddle",
    ]
    assert "opset 99" in refusal(scope, parsed(LINEAR, 99, w=floats(3, 2)))


@each(
    "text, message",
    [
        ("y = Relu(nothing)", 'nothing gives the value "nothing"'),
        ("y = Relu(x) y = Neg(x)", 'two values are called "y"'),
        ("a = Relu(y) y = Neg(a)", "depends on its own output"),
        ("y = Add(x)", "it has no input 2"),
        ("y = Concat(x)", "it has no attribute axis"),
        ("y = Softmax<axis = 1.5>(x)", "wrong type"),
        ("y = Softmax<axis = 99999999999>(x)", "out of range"),
        ("y = ReduceMax<keepdims = 2>(x)", "keepdims is out of range"),
    ],
)
def test_a_graph_that_is_not_sound(scope, text, message):
    assert message in refusal(scope, parsed(f"g (float[3] x) => (float[3] y) {{ {text} }}"))


def test_functions_that_never_end_or_would_fill_memory(scope):
    head = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
    start = "g (float[3] x) => (float[3] y) { y = local.F0(x) }"
    assert "calls itself" in refusal(
        scope, parsed(f"{start} {head} F0 (a) => (b) {{ b = local.F0(a) }}")
    )
    for i in range(50):
        start += f"{head} F{i} (a) => (c) {{ b = local.F{i + 1}(a) c = local.F{i + 1}(b) }}"
    message = refusal(scope, parsed(f"{start} {head} F50 (a) => (b) {{ b = Neg(a) }}"))
    assert "over the limit" in message or "fields to read" in message


def test_a_long_chain(scope):
    nodes = [helper.make_node("Neg", [f"v{i}"], [f"v{i + 1}"]) for i in reversed(range(50001))]
    ports = [[helper.make_tensor_value_info(name, 1, [2])] for name in ("v0", "v50001")]
    x = floats(2)
    assert_close(
        Model(scope, helper.make_model(helper.make_graph(nodes, "g", *ports)))({"v0": x}), [-x]
    )


def test_every_truncation_is_refused(scope):
    whole = parsed(LINEAR, w=floats(3, 2))
    del whole.opset_import[1:]
    data = whole.SerializeToString()
    for length in range(len(data)):
        with pytest.raises(Refused) as caught:
            Model(scope, data[:length])
        assert "empty" in str(caught.value) or "truncated" in str(caught.value)


@each(
    "start, message",
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html>", "a web page"),
        (b"PK\3\4", "a ZIP archive"),
        (b"\0" * 100, "no protobuf field"),
    ],
)
def test_files_of_other_kinds(scope, start, message):
    assert message in refusal(scope, start)


def test_sizes_that_the_file_does_not_have(scope, tmp_path):
    model = parsed(LINEAR, w=floats(3, 2))
    model.graph.initializer[0].dims[0] = 1 << 40
    assert 'tensor "w": float32 of shape' in refusal(scope, model)
    model.graph.initializer[0].ClearField("raw_data")
    assert "too few values" in refusal(scope, model)
    with open(tmp_path / "huge.onnx", "wb") as file:
        file.truncate(3 << 30)
    assert "over protobuf's limit" in refusal(scope, tmp_path / "huge.onnx")


def test_names_stay_text(scope):
    model, _ = one_node("\x1b[2J%s", [floats(1)])
    assert r"\x1b[2J%s" in refusal(scope, model)


DTYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64 complex64"
DTYPES = [
    *map(np.dtype, DTYPES.split()),
    ml_dtypes.bfloat16,
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.int4,
]


@each("dtype", DTYPES, ids=str)
@each("raw", [False, True])
def test_weights_of_each_type(scope, tmp_path, dtype, raw):
    values = np.array([[-3, 0, 1, 5, 7]]).astype(dtype)
    kind = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = (
        numpy_helper.from_array(values, "w")
        if raw
        else helper.make_tensor("w", kind, [1, 5], values)
    )
    graph = helper.make_graph([], "g", [], [onnx.ValueInfoProto(name="w")], [tensor])
    onnx.save_tensor(tensor, tmp_path / "w.pb")
    loaded = scope.load(str(tmp_path / "w.pb"), None).read()
    for ours in *Model(scope, helper.make_model(graph))({}), loaded:
        assert ours.dtype == values.dtype and np.array_equal(
            ours.astype(complex), values.astype(complex)
        )


def test_convert_reads_tensors(tmp_path):
    for values in floats(2, 3), np.float32(2), floats(0, 2), np.array([b"a", b"bc"], object):
        onnx.save_tensor(numpy_helper.from_array(np.asarray(values), "input"), tmp_path / "x.pb")
        run(RILL, "convert", tmp_path / "x.pb", tmp_path / "x.npz")
        assert np.array_equal(np.load(tmp_path / "x.npz")["input"], values)


@pytest.fixture
def external(tmp_path):
    """A model with external data; and a check that a path is that model's."""
    w, x = floats(3, 2), floats(4, 3)
    (tmp_path / "model").mkdir()
    path = tmp_path / "model/model.onnx"
    onnx.save(
        parsed(LINEAR, w=w), path, save_as_external_data=True, location="w.bin", size_threshold=0
    )
    return path, lambda model: assert_close(model({"x": x}), [x @ w])


def relocated(path, **entries):
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        entry.value = str(entries.get(entry.key, entry.value))
    path.write_bytes(model.SerializeToString())
    return path


def test_external_data(scope, external, monkeypatch):
    path, check = external
    check(Model(scope, path))
    check(Model(scope, path.read_bytes(), data_folder=bytes(path.parent)))
    assert "data_folder" in refusal(scope, path.read_bytes())
    (path.parent / "in").mkdir()
    (path.parent / "in/w..bin").write_bytes(b"odd" + (path.parent / "w.bin").read_bytes())
    monkeypatch.chdir(path.parent)
    loaded = Model(
        scope, relocated(path, location="./in/w..bin", offset=3).relative_to(path.parent)
    )
    os.truncate("in/w..bin", 5)
    check(loaded)
    assert "it is truncated" in refusal(scope, path)


def test_links_as_in_a_hubs_cache(scope, external, tmp_path):
    path, check = external
    (tmp_path / "blobs").mkdir()
    for name, blob in ("w.bin", "1"), ("model.onnx", "2"):
        (path.parent / name).rename(tmp_path / "blobs" / blob)
        (path.parent / name).symlink_to(f"../blobs/{blob}")
        if blob == "1":
            assert "leads out of the model's folder" in refusal(scope, path)
    check(Model(scope, path))


def test_external_data_that_is_refused(scope, external):
    path, _ = external
    os.mkfifo(path.parent / "pipe")
    for entries, message in [
        ({"location": path.parent / "w.bin"}, "must be relative"),
        ({"location": "../model/w.bin"}, "must be relative"),
        ({"location": "gone.bin"}, '"gone.bin": cannot open'),
        ({"location": "pipe"}, "not a plain file"),
        ({"location": "w.bin", "offset": 2**63 - 1}, "truncated"),
        ({"offset": -1}, "no number of bytes"),
        ({"offset": 0, "length": 20}, "takes 24 bytes"),
    ]:
        assert message in refusal(scope, relocated(path, **entries))


def test_a_run_checks_its_inputs(scope):
    model = Model(scope, parsed(LINEAR, w=floats(3, 2)))
    for x in floats(2, 4), floats(3), floats(2, 3).astype(float):
        with pytest.raises(RillError, match=r'"x"\) must be float32 of shape \[-1, 3\]'):
            model({"x": x})


def test_its_options_cannot_be_replaced(scope):
    model = Model(scope, parsed(LINEAR, w=floats(3, 2)))
    options = ctypes.byref(sized("rill_program_options"))
    assert function("program_set_options")(model.program, options) == STATUS["err_invalid"]


@each("outside", [False, True])
def test_loading_peaks_near_the_size_of_the_file(tmp_path, outside):
    text = "g (int64[1] x) => (float[1, ?] y) { y = Gather(w, x) }"
    np.save(tmp_path / "x.npy", np.array([1]))
    peaks = []
    for rows in 2, 25600:
        model = parsed(text, w=np.ones((rows, 1024), np.float32))
        onnx.save(model, tmp_path / f"{rows}.onnx", save_as_external_data=outside)
        command = [RILL, "run", tmp_path / f"{rows}.onnx", tmp_path / "x.npy", "--device", "cpu"]
        peaks.append(peak_mib(*command, "--output", tmp_path / "out"))
    assert peaks[1] - peaks[0] < 105
