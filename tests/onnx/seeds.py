"""usage: seeds.py FOLDER

Writes a small model for each kind of node test, for a fuzzer to start from. Short lists of integers
become weights, so that sizes and axes are among the bytes that it changes.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from onnx.backend.test.case.node import collect_testcases

from onnx import numpy_helper

warnings.simplefilter("ignore")
for case in collect_testcases(None):
    graph = case.model.graph
    for port, x in zip(graph.input, case.data_sets[0][0], strict=False):
        if isinstance(x, np.ndarray | np.generic) and x.size <= 8:
            graph.initializer.append(numpy_helper.from_array(np.asarray(x), port.name))
    if len(data := case.model.SerializeToString()) < 2000:
        (Path(sys.argv[1]) / case.name).write_bytes(data)
