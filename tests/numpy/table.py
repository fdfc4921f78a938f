"""The op table, as docs/ops.md gives it, and the standard's dtype rules."""

import re
from typing import NamedTuple

import numpy as np
from binding import ROOT, STORAGE

SIGNED = ["int8", "int16", "int32", "int64"]
INTEGERS = SIGNED + [f"u{name}" for name in SIGNED]
HALVES = ["float16", "bfloat16"]
FLOATS = [*HALVES, "float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
FLOAT8S = [name for name in STORAGE if name.startswith("float8")]
QUANTIZED = ["int4", "uint4", *(name for name in STORAGE if name.startswith("q"))]
DTYPES = list(STORAGE)
KINDS = {"bool": ["bool"], "integer": INTEGERS, "float": FLOATS, "complex": COMPLEXES}
KINDS |= {"quantized": QUANTIZED, "float8": FLOAT8S}
KINDS |= {"any": DTYPES, "any but objects": DTYPES}


class Op(NamedTuple):
    family: str
    dtypes: list[str]
    has_gradient: bool


OPS = {
    name: Op(
        section.split("\n")[0],
        [d for kind in kinds.split(", ") for d in KINDS[kind]],
        gradient == "yes",
    )
    for section in (ROOT / "docs/ops.md").read_text().split("\n## ")
    for name, kinds, gradient in re.findall(r"\| `(\w+)` \| (.*) \| (yes|no) \|", section)
}


def promoted(a: str, b: str) -> str | None:
    """None for a pair that the standard leaves open. The 16-bit floats lie below float32."""
    pair = {a, b}
    if a == b:
        return a
    if pair <= set(INTEGERS):
        return name if (name := np.result_type(a, b).name) in INTEGERS else None
    if pair <= set(FLOATS + COMPLEXES) and pair != set(HALVES):
        return np.result_type(*(pair - set(HALVES))).name
    return None


def real_part(dtype: str) -> str:
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)


def is_inexact(dtype: str) -> bool:
    return "float" in real_part(dtype)
