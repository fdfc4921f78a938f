"""Running a model with ./play, and reading the programs that it leaves."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from compilers import output

import onnx


class Source:
    """A generated program. Its defines of whole numbers are its attributes, in small letters."""

    def __init__(self, path):
        text = path.read_text()
        self.path = path
        self.form = re.search(r"#define (\w+)\n#define GROUP", text)[1]
        for name, value in re.findall(r"^#define (\w+) (\d+)$", text, re.M):
            setattr(self, name.lower(), int(value))


@dataclass
class Played:
    runs: list  # of what each asked of the driver
    sources: list
    text: str


def play(gpu, case, folder: Path, **options):
    model, inputs = case()
    files = folder / "model.onnx", folder / "inputs.npz"
    onnx.save(model, files[0])
    np.savez(files[1], **inputs)
    text = output("tests/gpu/play", gpu, *files, folder, **options)
    for file in files:
        file.unlink()
    runs = [json.loads(line) for line in re.findall(r"^\{.*", text, re.M)]
    return Played(runs, [Source(path) for path in sorted(folder.glob("*.cl"))], text)
