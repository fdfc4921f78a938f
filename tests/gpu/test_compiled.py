"""The heavy kernels that each GPU would be given, as its maker's compiler builds them."""

import pytest
from cases import CASES, FULL
from compilers import CORES, compiled

HEAVY = {"TILED_PRODUCT", "TILED_ATTENTION", "DEPTHWISE", "MAX_POOL", "AVG_POOL", "SORT"}
HEAVY |= {"FFT", "REAL_FFT", "REAL_INVERSE_FFT"}

# Of the whole loop over the terms, with its loads and barriers. Intel's work-items have registers
# for only half the sums, and so miss the 70% that is asked of the others.
LEAST_SHARE = {"sm_90": 0.7, "gfx90a": 0.7, "gfx1100": 0.7, "tgllp": 0.55}


def is_bound_by_arithmetic(name, source):
    """A skinny product, such as a network's last layer, has small tiles and waits for memory."""
    return name in FULL and source.form == "TILED_PRODUCT" and source.rows * source.columns >= 32


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("gpu", CORES)
def test_kernels_fit_and_keep_busy(played, gpu, name):
    if (gpu, name) == ("tgllp", "fft_float64"):
        pytest.skip("this GPU has no float64")
    sources = [source for source in played(gpu, name).sources if source.form in HEAVY]
    assert sources
    assert name not in FULL or any(is_bound_by_arithmetic(name, source) for source in sources)
    for source in sources:
        kernel = compiled(source.path, gpu)
        assert not kernel.spilled, source.path
        assert 2 * source.group * kernel.registers <= CORES[gpu].registers, source.path
        assert 2 * kernel.local_memory <= CORES[gpu].local_memory, source.path
        if is_bound_by_arithmetic(name, source):
            assert kernel.share >= LEAST_SHARE[gpu], source.path
