"""`rill tune MODEL.onnx`, with the kernels that are meant for GPUs."""

import re
import zlib

import numpy as np
import pytest
from commands import RILL, run
from graphs import floats, parsed

import onnx

pytestmark = pytest.mark.skipif(
    "opencl:0" not in run(RILL, "devices").stdout, reason="there is no OpenCL device"
)

AT_ONCE = "--seconds", 1e-9  # the first shape is timed as it is, and no other tiling is tried


@pytest.fixture
def rill(tmp_path):
    """The command, which is given a model of one product."""
    weights = floats(48, 40)
    model = parsed("g (float[N, 48] x) => (float[N, 40] y) { y = MatMul(x, w) }", w=weights)
    onnx.save(model, tmp_path / "m.onnx")
    for rows in 24, 70:
        np.save(tmp_path / f"{rows}.npy", floats(rows, 48))
    settings = {"RILL_CACHE": str(tmp_path / "cache"), "RILL_OPENCL_LAYOUT": "gpu"}

    def command(name, *words, **options):
        return run(RILL, name, tmp_path / "m.onnx", *words, **settings, **options)

    command.weights = weights
    return command


def store(folder, text, is_whole=True):
    [path] = folder.glob("cache/*.tilings")
    heading, rest = path.read_bytes().split(b"\n", 1)
    body = rest[: rest.rindex(b"\0") + 1] + text.encode()
    checksum = b"%08x" % zlib.crc32(body) if is_whole else heading[-8:]
    path.write_bytes(heading[:-8] + checksum + b"\n" + body)


def test_other_tilings_are_tried_and_each_shape_is_kept(rill, tmp_path):
    report = rill("tune", tmp_path / "70.npy", "opencl:0", "--seconds", 6).stdout
    assert "matmul 1 x [70, 40, 48]" in report
    assert re.search(r"tried [1-9]\d* other tilings, of which 0 failed", report)
    assert "x: [1, 48]" in rill("tune", "opencl:0", *AT_ONCE).stdout
    [path] = tmp_path.glob("cache/*.tilings")
    assert sorted(re.findall(rb" 1 (\d+) 40 48 ", path.read_bytes())) == [b"1", b"70"]


def test_tilings_of_version_1_are_used_unless_they_are_damaged(rill, tmp_path):
    def in_use():
        report = rill("tune", tmp_path / "24.npy", "opencl:0", *AT_ONCE).stdout
        return re.search(r"after; (.*)", report)[1]

    default, line = in_use(), "rill-tilings 1\n9 1 1 1 24 40 48 0 0  1 8 4 8 16 1 {} 1\n"
    store(tmp_path, line.format(16))
    assert in_use() == "64 x 64 by 128 items, 16 deep" != default
    rill("run", tmp_path / "24.npy", "--output", tmp_path / "out", "--device", "opencl:0")
    expected = np.load(tmp_path / "24.npy") @ rill.weights
    np.testing.assert_allclose(np.load(tmp_path / "out/24.npz")["y"], expected, atol=1e-4)
    for text, is_whole in (line.format(0), True), (line[:30], True), (line.format(16), False):
        store(tmp_path, text, is_whole)
        assert in_use() == default


def test_inputs_that_do_not_fit_are_named(rill, tmp_path):
    np.save(tmp_path / "bad.npy", floats(3, 5))
    assert "48" in rill("tune", tmp_path / "bad.npy", "opencl:0", status=1).stderr
    assert "none.npy" in rill("tune", tmp_path / "none.npy", "opencl:0", status=1).stderr
