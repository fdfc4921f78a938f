"""The bytes of global memory that a kernel reads and writes, as Oclgrind counts them."""

import os
import re
from math import ceil

import pytest
from cases import attention, case, conv, transform
from playing import play

MOST_RATIO = 1.5
COUNTING = os.environ | {
    "OCL_ICD_VENDORS": "/usr/lib/oclgrind/liboclgrind-rt-icd.so",
    "OCLGRIND_INST_COUNTS": "1",
    "OCLGRIND_BUILD_OPTIONS": "-cl-opt-disable",
}


def counted(form, model, folder):
    """The program of that form, and the floats that the busiest launch has moved."""
    played = play("tgllp", model, folder, env=COUNTING)
    [source] = [source for source in played.sources if source.form == form]
    launches = played.text.split("Instructions executed")
    moved = [re.findall(r"(?:load|store) global \((\d+) bytes", launch) for launch in launches]
    return source, max(sum(map(int, counts)) for counts in moved) / 4


@pytest.mark.parametrize("channels, window, stride", [(16, 3, 1), (64, 1, 1), (3, 7, 2)])
def test_a_convolution_reads_its_operands_once_for_each_tile(tmp_path, channels, window, stride):
    side, outputs = 16, 32
    model = case(conv, 1, channels, side * stride, outputs, window, stride)
    source, moved = counted("TILED_PRODUCT", model, tmp_path)
    m, n, k = side**2, outputs, channels * window**2
    reads = k * (
        m * ceil(n / source.across / source.columns) + n * ceil(m / source.down / source.rows)
    )
    assert reads / 2 < moved <= MOST_RATIO * (reads + m * n)


@pytest.mark.parametrize("queries, keys", [(96, 64), (1, 300)])
def test_attention_stores_no_scores(tmp_path, queries, keys):
    heads, depth = 2, 32
    source, moved = counted(
        "TILED_ATTENTION", case(attention, heads, queries, keys, depth), tmp_path
    )
    needed = heads * depth * 2 * (queries + keys * ceil(queries / source.down / source.rows))
    assert needed <= moved <= MOST_RATIO * needed


@pytest.mark.parametrize("n, stages", [(512, 3), (400, 4)])
def test_a_transform_that_fits_a_tile_moves_its_terms_once(tmp_path, n, stages):
    """The rest is what each term looks up: a twiddle factor in each stage, and its place."""
    rows = 8
    _, moved = counted("FFT", case(transform, rows, n, 2), tmp_path)
    assert 4 * rows * n <= moved <= MOST_RATIO * rows * n * (4 + 2 * stages + 1)
