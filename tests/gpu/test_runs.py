"""What a second run of a model asks of a GPU's driver."""

import pytest
from compilers import CORES

MOST_LAUNCHES = {"resnet50_1": 70, "resnet50_32": 70, "minilm_1x16": 60, "minilm_32x64": 60}


@pytest.mark.parametrize("name", MOST_LAUNCHES)
@pytest.mark.parametrize("gpu", CORES)
def test_a_second_run_only_launches(played, gpu, name):
    first, second = played(gpu, name).runs
    assert first["programs"] and first["buffers"]
    assert (second["programs"], second["buffers"]) == (0, 0)
    assert 0 < second["launches"] <= MOST_LAUNCHES[name]
    assert 4 * second["flushes"] <= second["launches"]
    if name in (
        "resnet50_1",
        "minilm_1x16",
    ):  # larger copies wait for pinned memory, piece by piece
        assert second["waits"] == 1


@pytest.mark.parametrize("name", ["batched", "four_bits", "long_attention"])
def test_an_op_is_one_launch(played, name):
    assert played("sm_90", name).runs[1]["launches"] == 1


def test_float16_weights_are_read_as_they_are(played):
    [product] = [s for s in played("sm_90", "float16").sources if s.form == "TILED_PRODUCT"]
    assert "#define B_TYPE ushort" in product.path.read_text()
