"""Files and DLPack, both ways, with the libraries that own those formats."""

import ctypes
import gc
import json
import weakref
import zipfile

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from binding import LIBRARY, STORAGE, RillError, Tensor, checked, function, sized

NUMPY = [name for name, dtype in STORAGE.items() if dtype.isbuiltin == 1 and name[0] != "q"]
TORCH = [*NUMPY, "bfloat16", "float8_e5m2", "float8_e4m3fn", "float8_e5m2fnuz", "float8_e4m3fnuz"]
SHAPES = [(), (0,), (2, 0, 3), (7,), (3, 1, 5), (10**5 + 1, 2)]


def draw(dtype, shape):
    bits = np.random.default_rng(len(shape)).integers(
        0, 2 if dtype == "bool" else 256, (*shape, STORAGE[dtype].itemsize), np.uint8
    )
    return bits.view(STORAGE[dtype]).reshape(shape)


def assert_same(actual, expected):
    expected = expected.astype(expected.dtype.newbyteorder("="))
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def save(path, tensors, **options):
    pairs = [field for name, t in tensors.items() for field in (ctypes.c_char_p(name.encode()), t)]
    named = (ctypes.c_void_p * len(pairs))(*(ctypes.cast(p, ctypes.c_void_p) for p in pairs))
    settings = ctypes.byref(sized("rill_save_options", **options))
    checked(function("save_all")(bytes(path), named, len(tensors), settings))


@pytest.mark.parametrize("dtype", NUMPY)
def test_npy_is_written_as_numpy_writes_it(s, dtype, tmp_path):
    for shape in [*SHAPES, *((1,) * rank for rank in range(65))]:
        array = draw(dtype, shape) if len(shape) < 64 else np.zeros(shape, dtype)
        save(tmp_path / "ours.npy", {"": s.put(array)})
        np.save(tmp_path / "theirs.npy", array)
        assert (tmp_path / "ours.npy").read_bytes() == (tmp_path / "theirs.npy").read_bytes()


@pytest.mark.parametrize("dtype", NUMPY)
@pytest.mark.parametrize("version", [1, 2, 3])
def test_npy_is_read_in_each_order(s, dtype, version, tmp_path):
    for shape in SHAPES:
        for order in ("<C", "<F", ">C", ">F"):
            array = draw(dtype, shape).view(STORAGE[dtype].newbyteorder(order[0]))
            with open(tmp_path / "a.npy", "wb") as file:
                np.lib.format.write_array(file, np.asarray(array, order=order[1]), (version, 0))
            assert_same(s.load(str(tmp_path / "a.npy"), None).read(), array)


@pytest.mark.parametrize("compress", [0, 1])
def test_npz_goes_both_ways(s, compress, tmp_path):
    arrays = {f"{dtype}/é{shape}": draw(dtype, shape) for dtype in NUMPY for shape in SHAPES[:-1]}
    (np.savez_compressed if compress else np.savez)(tmp_path / "theirs.npz", **arrays)
    tensors = {name: s.load(str(tmp_path / "theirs.npz"), name) for name in arrays}
    save(tmp_path / "ours.npz", tensors, compress=compress)
    with np.load(tmp_path / "ours.npz") as back:
        assert list(back) == list(arrays)
        for name, array in arrays.items():
            assert_same(tensors[name].read(), array)
            assert_same(back[name], array)


def test_an_npz_that_was_zipped_by_hand_is_read(s, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("X.NPY", "bare", "a\x1bb.npy"):
            archive.write(tmp_path / "a.npy", name)
        for name in ("folder/", "__MACOSX/._X.NPY", "._bare.npy", ".DS_Store", "README"):
            archive.writestr(name, "no array, but as long as one's start")
    for name in ("X", "bare", "a\x1bb"):
        assert_same(s.load(str(tmp_path / "a.zip"), name).read(), np.arange(3))
    with pytest.raises(RillError, match=r'it has 4 tensors.*"README" \(.* is no npy file'):
        s.load(str(tmp_path / "a.zip"), None).eval()


def test_strings_come_back_as_bytes(s, tmp_path):
    words = np.array([["", "héllo"], ["世界😀", "a\0b"]])
    np.save(tmp_path / "a.npy", words)
    save(tmp_path / "b.npy", {"": s.load(str(tmp_path / "a.npy"), None)})
    assert np.array_equal(np.load(tmp_path / "b.npy"), np.strings.encode(words))


def test_json_holds_exact_values(s, tmp_path):
    array = np.nan_to_num(draw("float32", (30, 40)))
    save(tmp_path / "a.json", {"": s.put(array)})
    assert json.loads((tmp_path / "a.json").read_text()) == {
        "shape": [30, 40],
        "scalars": array.ravel().tolist(),
    }


def test_safetensors_goes_both_ways(s, tmp_path):
    arrays = {
        f"{d} {shape}": draw(d, shape) for d in NUMPY if d != "complex128" for shape in SHAPES
    }
    safetensors.numpy.save_file(arrays, tmp_path / "theirs.safetensors")
    tensors = {name: s.load(str(tmp_path / "theirs.safetensors"), name) for name in arrays}
    metadata = (ctypes.c_char_p * 2)(b"format", "é".encode())
    save(tmp_path / "ours.safetensors", tensors, metadata=ctypes.addressof(metadata), n_metadata=1)
    with safetensors.safe_open(tmp_path / "ours.safetensors", "numpy") as back:
        assert back.metadata() == {"format": "é"}
        for name, array in arrays.items():
            assert_same(tensors[name].read(), array)
            assert_same(back.get_tensor(name), array)


# ---- DLPack, whose tensors travel in Python as capsules ----

PYTHON, UNUSED, USED = ctypes.pythonapi, b"dltensor_versioned", b"used_dltensor_versioned"
PYTHON.PyCapsule_GetPointer.restype = ctypes.c_void_p
LIBRARY.rill_to_dlpack.restype = LIBRARY.rill_lend_dlpack.restype = ctypes.c_void_p
PYTHON.PyCapsule_New.restype = ctypes.py_object
LIBRARY.rill_from_dlpack.restype = Tensor


def borrow(s, array):
    capsule = ctypes.py_object(array.__dlpack__(max_version=(1, 1)))
    managed = ctypes.c_void_p(PYTHON.PyCapsule_GetPointer(capsule, UNUSED))
    PYTHON.PyCapsule_SetName(capsule, USED)
    return LIBRARY.rill_from_dlpack(ctypes.c_void_p(s.handle), managed)


class Lent:
    export = LIBRARY.rill_lend_dlpack

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack__(self, **_):
        managed = self.export(self.tensor)
        checked(not managed)
        return PYTHON.PyCapsule_New(ctypes.c_void_p(managed), UNUSED, None)

    def __dlpack_device__(self):
        return 1, 0


class Copied(Lent):
    export = LIBRARY.rill_to_dlpack


def address_of(tensor):
    storage = sized("rill_storage")
    checked(function("storage_of")(tensor, ctypes.byref(storage)))
    return storage.address


@pytest.mark.parametrize("dtype", NUMPY)
def test_dlpack_with_numpy(s, dtype):
    whole = draw(dtype, (4, 6))
    windows = np.lib.stride_tricks.sliding_window_view(whole[1], 3)
    for array in (whole, whole.T, whole[::-1, 1::2], whole[1, 2, ...], whole[:0], windows):
        tensor = borrow(s, array)
        back = np.from_dlpack(Lent(tensor))
        copy = np.from_dlpack(Copied(tensor))
        assert_same(tensor.read(), array)
        assert_same(back, array)
        assert_same(copy, array)
        assert copy.flags.writeable and not np.shares_memory(copy, array)
        if array.size:  # an empty one has no memory to share
            assert not back.flags.writeable
            assert address_of(tensor) == array.ctypes.data == back.ctypes.data


def test_dlpack_keeps_memory_as_long_as_it_is_needed(s):
    array = np.arange(5.0)
    watch, back = weakref.ref(array), np.from_dlpack(Lent(borrow(s, array)))
    del array
    s.clear()
    assert watch() is not None and back.sum() == 10
    del back
    gc.collect()
    assert watch() is None


@pytest.mark.parametrize("dtype", TORCH)
def test_pytorch_shares_tensors_and_files(s, dtype, tmp_path):
    torch = pytest.importorskip(
        "torch", reason="PyTorch is large; install it in the venv to run this"
    )
    import safetensors.torch

    array = draw(dtype, (4, 6))
    theirs = torch.from_numpy(array.view(np.uint8)).view(getattr(torch, dtype)).T[1:]
    tensor = borrow(s, theirs)
    back = torch.from_dlpack(Lent(tensor))
    torch.from_dlpack(Copied(tensor)).view(torch.uint8).zero_()
    assert_same(tensor.read(), array.T[1:])
    assert address_of(tensor) == theirs.data_ptr() == back.data_ptr()
    assert (back.dtype, back.shape, back.stride()) == (theirs.dtype, theirs.shape, theirs.stride())
    if dtype != "complex128":
        save(tmp_path / "a.safetensors", {"a": tensor})
        loaded = safetensors.torch.load_file(tmp_path / "a.safetensors")["a"]
        assert loaded.dtype == theirs.dtype
        assert loaded.view(torch.uint8).numpy().tobytes() == array.T[1:].tobytes()
