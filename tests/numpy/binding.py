"""librill through ctypes. Prototypes, structs and enums are read from the public headers."""

import ctypes
import functools
import os
import re
from collections.abc import Callable
from pathlib import Path

import ml_dtypes
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
HEADERS = "".join(path.read_text() for path in sorted((ROOT / "include/rill").glob("*.h")))
HEADERS = re.sub(r"/\*.*?\*/|\bRILL_ZERO\b", "", HEADERS, flags=re.S)
LIBRARY = ctypes.CDLL(os.environ.get("RILL_LIBRARY", "librill.so"))

ENUMS = {
    name: {key.lower(): int(value) for key, value in re.findall(r"RILL_(\w+) = (\d+)", body)}
    for name, body in re.findall(r"typedef enum (\w+) \{(.*?)\}", HEADERS, re.S)
}
PROTOTYPES = {
    name: (result, parameters)
    for result, name, parameters in re.findall(
        r"RILL_API ([\w *]+?)rill_(\w+)\((.*?)\)\s*;",
        HEADERS.replace("\n", " ").replace(") RILL_PRINTF", "); "),
    )
}
STATUS, CODES = ENUMS["rill_status"], ENUMS["rill_dtype"]
STORAGE = {
    name: np.dtype(getattr(ml_dtypes, name, name.removeprefix("q")))
    for name in CODES
    if name not in ("string", "resource", "variant")
}
MAX_RANK = int(re.search(r"RILL_MAX_RANK (\d+)", HEADERS)[1])


@functools.cache
def declarations(text: str) -> list[tuple[str, str, str | None]]:
    """The type, name and array length of each parameter or field."""
    found = []
    for part in re.sub(r"\bconst\b", "", text).split(";" if ";" in text else ","):
        first, *more = part.split(",")
        if match := re.fullmatch(r"\s*(\w+[\s*]+)(\w+)(?:\[(\w*)\])?\s*", first):
            kind = "".join(match[1].split())
            found += [(kind, name.strip(), match[3]) for name in [match[2], *more]]
    return found


@functools.cache
def c_type(kind: str) -> type | None:
    if kind.endswith("*"):
        return ctypes.c_char_p if kind == "char*" else ctypes.c_void_p
    if body := re.search(rf"typedef struct {kind} \{{(.*?)\}}", HEADERS, re.S):
        fields = [
            (n, c_type(k) * int(size) if size else c_type(k))
            for k, n, size in declarations(body[1])
        ]
        return type(kind, (ctypes.Structure,), {"_fields_": fields})
    name = "int" if kind in ENUMS else {"unsigned": "uint"}.get(kind, kind)
    return getattr(ctypes, f"c_{name}", None) or getattr(ctypes, f"c_{name[:-2]}", None)


def sized(kind: str, **fields: object) -> ctypes.Structure:
    for key, name, _ in declarations(re.search(rf"struct {kind} \{{(.*?)\}}", HEADERS, re.S)[1]):
        if key in ENUMS and isinstance(fields.get(name), str):
            fields[name] = ENUMS[key][fields[name]]
    return c_type(kind)(size=ctypes.sizeof(c_type(kind)), **fields)


@functools.cache
def function(name: str) -> Callable:
    result, parameters = PROTOTYPES[name]
    call = getattr(LIBRARY, f"rill_{name}")
    call.restype = c_type(result.replace("const", "").replace(" ", ""))
    call.argtypes = [
        c_type(k if size is None else "void*") for k, _, size in declarations(parameters)
    ]
    return call


def dtype_of(array: np.ndarray, hint: str | None = None) -> str:
    """NumPy has no quantized dtypes, so `hint` claims the integers that store it."""
    return hint if hint and STORAGE[hint] == array.dtype else array.dtype.name


class RillError(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(function("last_error")().decode(errors="replace"))
        self.status = status


def checked(status: int) -> None:
    if status:
        raise RillError(status)


class Tensor(ctypes.c_void_p):
    @property
    def dtype(self) -> str:
        return function("dtype_name")(function("dtype_of")(self)).decode()

    @property
    def shape(self) -> tuple[int, ...]:
        shape = function("shape_of")(self)
        return tuple((ctypes.c_int64 * shape.rank).from_address(shape.dims)) if shape.rank else ()

    def eval(self) -> "Tensor":
        checked(function("eval")(self))
        return self

    def read(self) -> np.ndarray:
        checked(function("status_of")(self))
        array = np.empty(self.shape, STORAGE[self.dtype])
        checked(function("read")(self, array.ctypes.data, array.nbytes))
        return array


class Scope:
    """A scope with a runtime of its own, whose methods are the functions that take a scope.

    A tensor may be given as an array, or as a float for a rill_scalar; axes as None for all; a
    dtype as its name; options as a dict. Lengths of lists and output parameters are left out, and
    several results come as a list.
    """

    def __init__(self, **options: object) -> None:
        self.runtime = function("runtime_new")(ctypes.byref(sized("rill_options", **options)))
        checked(not self.runtime)
        self.handle = function("scope_new")(self.runtime)

    def close(self) -> None:
        function("scope_free")(self.handle)
        function("runtime_free")(self.runtime)

    def clear(self) -> None:
        function("scope_clear")(self.handle)

    def put(self, array: np.ndarray, hint: str | None = None) -> Tensor:
        array = np.asarray(array, order="C")
        return self.call(
            "from", dtype_of(array, hint), array.shape, array.ctypes.data, array.nbytes
        )

    def convert(self, kind: str, value: object, alive: list) -> object:
        if kind == "rill_tensor*" and value is not None and not isinstance(value, Tensor):
            return self.scalar(value) if type(value) is float else self.put(value)
        if kind in ("rill_shape", "rill_axes"):
            if value is None:
                return c_type(kind)(-1, None)
            alive.append((ctypes.c_int64 * len(value))(*value))
            return c_type(kind)(len(value), ctypes.addressof(alive[-1]))
        if isinstance(value, dict):
            value = sized(kind[:-1], **value)
        if isinstance(value, str):
            return value.encode() if kind == "char*" else ENUMS[kind][value]
        return ctypes.byref(value) if isinstance(value, ctypes.Structure) else value

    def call(self, name: str, *arguments: object) -> Tensor | list[Tensor]:
        given, passed, alive, outputs, count = list(arguments), [self.handle], [], [], None
        for kind, parameter, size in declarations(PROTOTYPES[name][1])[1:]:
            if kind == "rill_tensor**" or (size is not None and parameter not in ("xs", "wrt")):
                length = 1 if size is None else given[0] if count is None else count
                outputs.append((Tensor * length)())
                passed.append(outputs[-1])
            elif size is not None:
                count = len(given[0])
                passed.append(
                    (Tensor * count)(*(self.convert(kind, x, alive) for x in given.pop(0)))
                )
            elif parameter == "n" and count is not None:
                passed.append(count)
            else:
                passed.append(self.convert(kind, given.pop(0), alive))
        assert not given, f"too many arguments for {name}"
        result = function(name)(*passed)
        more = [Tensor(t.value) for output in outputs for t in output]
        if "rill_status" in PROTOTYPES[name][0]:
            checked(result)
            return more
        return [Tensor(result), *more] if more else Tensor(result)

    def __getattr__(self, name: str) -> Callable:
        return functools.partial(self.call, name)


def listed(results: object) -> list:
    return list(results) if isinstance(results, list | tuple) else [results]
