"""Gradients at special points, against those recorded from PyTorch."""

import numpy as np
import pytest
from binding import Scope
from numerics import require
from special_points import POINTS, RECORD, is_float, weights

ROWS = [line.split(", ") for line in RECORD.read_text().splitlines()[1:]]
RECORDED = {(case, int(i)): np.array(values.split(), float) for case, i, values in ROWS}


@pytest.mark.parametrize(
    ("case", "i"), [(case, i) for case in POINTS for i, a in enumerate(POINTS[case]) if is_float(a)]
)
def test_gradient(s: Scope, case: str, i: int) -> None:
    arguments = [s.watch(a) if is_float(a) else a for a in POINTS[case]]
    y = s.call(case.split()[0], *arguments)
    got = s.grad(s.multiply(y, weights(y.shape)), [arguments[i]])[0].read()
    want = RECORDED[case, i].reshape(got.shape)
    require(np.isclose(got, want, 1e-6, 1e-12, equal_nan=True), got, want, *POINTS[case])
