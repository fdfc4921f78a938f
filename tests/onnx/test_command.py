"""`rill run`, `rill show` and `rill report`, on models."""

import fcntl
import json
import os
import pty
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from commands import BUILD, RILL, peak_mib, run
from graphs import assert_close, floats, integers, parsed

import onnx

each = pytest.mark.parametrize
W = floats(3, 2)


@pytest.fixture(autouse=True)
def in_a_folder_with_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(parsed("g (float[N, 3] x) => (float[N, 2] y) { y = MatMul(x, w) }", w=W), "one.onnx")
    two = """g (float[batch, 3] x, int64[batch] n, float k) => (float[batch, 2] y, int64[batch] m) {
        p = MatMul(x, w)
        y = Mul(p, k)
        m = Neg(n)
    }"""
    onnx.save(parsed(two, w=W), "two.onnx")


def inputs_of(rows):
    return {"x": floats(rows, 3), "n": integers(0, 99, rows), "k": np.array(2, np.float32)}


def check(path, inputs):
    with np.load(path) as results:
        assert results.files == ["y", "m"]
        assert_close([results["y"], results["m"]], [inputs["x"] @ W * 2, -inputs["n"]])


def outputs():
    return sorted(name for name in os.listdir("out") if name != ".rill-run")


def times():
    return {name: os.stat(f"out/{name}").st_mtime_ns for name in outputs()}


def write_each_format(rows):
    sets = {name: inputs_of(n) for name, n in zip(["a", "b.1", "c d", "e"], rows, strict=True)}
    np.savez("a.npz", **sets["a"], label=1)
    np.savez_compressed("b.1.npz", **sets["b.1"])
    safetensors.numpy.save_file(sets["c d"], "c d.safetensors")
    np.savez("e.npz", **{**sets["e"], "x": np.asfortranarray(sets["e"]["x"].astype(">f4"))})
    return sets, ["a.npz", "b.1.npz", "c d.safetensors", "e.npz"]


@each("rows", [[], ["--rows", 1], ["--rows", 4], ["--rows=7"]], ids=str)
@each("sizes", [(5, 14, 9, 8), (0, 1, 4, 2)], ids=str)
def test_files_of_each_format_and_shape(rows, sizes):
    sets, files = write_each_format(sizes)
    done = run(RILL, "run", "two.onnx", *files, "--output", "new/out", *rows, RILL_STRICT="1")
    assert not done.stdout and not done.stderr and len(os.listdir("new/out")) == 5
    for name, inputs in sets.items():
        check(f"new/out/{name}.npz", inputs)


def test_a_bad_file_fails_alone_and_says_what_is_expected():
    good = inputs_of(4)
    np.savez("good.npz", **good)
    np.savez("name.npz", **{"X" if k == "x" else k: v for k, v in good.items()})
    np.savez("dtype.npz", **{**good, "x": good["x"].astype(float)})
    np.savez("shape.npz", **{**good, "x": floats(4, 5)})
    np.save("plain.npy", good["x"])
    with open("cut.npz", "wb") as file, open("good.npz", "rb") as whole:
        file.write(whole.read(200))
    bad = ["name.npz", "dtype.npz", "shape.npz", "plain.npy", "cut.npz", "gone.npz"]
    lines = run(
        RILL, "run", "two.onnx", *bad, "good.npz", "-o", "out", status=1
    ).stderr.splitlines()
    said = {line.split(": ")[1]: line for line in lines}
    assert set(said) == {*bad, "6 of 7 files failed"} and outputs() == ["good.npz"]
    for name in bad[:4]:
        assert "expects x: float32[batch, 3], n: int64[batch], k: float32[]" in said[name]
    assert "only X, n, k" in said["name.npz"] and "float64[4, 3]" in said["dtype.npz"]
    check("out/good.npz", good)


def test_a_failure_within_the_model_names_the_file_and_the_layer():
    onnx.save(parsed("g (int64[N] x) => (float[N, 2] y) { y = Gather(w, x) }", w=W), "take.onnx")
    np.save("bad.npy", [3])
    np.save("good.npy", [2])
    done = run(RILL, "run", "take.onnx", "bad.npy", "good.npy", "-o", "out", status=1)
    assert (
        "bad.npy: " in done.stderr and "out of range" in done.stderr and outputs() == ["good.npz"]
    )


def test_what_is_refused_before_any_work():
    os.mkdir("in")
    for name in "a.npz", "in/a.npy", "b.npz":
        Path(name).touch()
    for words, message in [
        (["b.npz", "a.npz", "in/a.npy", "-o", "out"], "a.npz and in/a.npy have one stem"),
        (["a.npz", "-o", "."], "would be replaced by its results"),
        (["a.npz"], "--output is missing"),
        (["-o", "out"], "no files"),
        (["a.npz", "-o", "out", "--rows", "0"], "--rows needs"),
        (["a.npz", "-o", "out", "--fast"], "--fast"),
    ]:
        assert message in run(RILL, "run", "one.onnx", *words, status=2).stderr
    assert "gone.onnx" in run(RILL, "run", "gone.onnx", "a.npz", "-o", "out", status=1).stderr
    assert (
        "nosuch"
        in run(RILL, "run", "one.onnx", "a.npz", "-o", "out", "--device", "nosuch", status=1).stderr
    )
    assert not os.path.exists("out")


def test_folders_and_lists():
    os.mkdir("in")
    for name in "a", "b c", "é":
        np.save(f"in/{name}.npy", floats(2, 3))
    Path("in/notes.txt").touch()
    for words, stdin in (
        (["in"], ""),
        ([], "\ufeffin/a.npy\r\n\r\nin/b c.npy \r\nin/é.npy"),
        (["in/a.npy", "-"], "in/b c.npy\nin/é.npy\n"),
    ):
        run(RILL, "run", "one.onnx", *words, "-o", "out", stdin=stdin)
        assert outputs() == ["a.npz", "b c.npz", "é.npz"]
        shutil.rmtree("out")


def computed():
    """The stems of the files whose items, or pieces, are in the traces."""
    events = [
        e for path in Path().glob("trace*") for e in json.loads(path.read_text())["traceEvents"]
    ]
    spans = [e for e in events if e["ph"] == "X" and e["name"] == "compute"]
    return sorted(Path(e["args"]["annotation"]).stem for e in spans)


def rerun(*words, status=0):
    done = run(RILL, "run", "one.onnx", *words, "-o", "out", status=status, RILL_TRACE="trace")
    return "".join(computed()), done.stderr


def write_folder(names):
    os.makedirs("in", exist_ok=True)
    for name in names:
        np.save(f"in/{name}.npy", floats(5, 3))


def contents(folder):
    return {
        path.name: path.read_bytes() for path in Path(folder).iterdir() if path.name != ".rill-run"
    }


def test_a_rerun_does_only_what_is_missing_or_has_changed():
    write_folder("abc")
    assert rerun("in") == ("abc", "")
    before = times()
    os.utime("in/a.npy", (1, 1))
    assert rerun("in") == rerun(Path.cwd() / "in", "--restart", "--resume") == ("", "")
    assert times() == before and rerun("in", "--restart") == ("abc", "")
    write_folder("ad")
    os.utime("in/a.npy", (1, 1))
    os.remove("out/b.npz")
    assert rerun("in") == ("abd", "")
    onnx.save(parsed("g (float[N, 3] x) => (float[N, 3] y) { y = Neg(x) }"), "one.onnx")
    assert rerun("in/a.npy") == ("a", "") and rerun("in") == ("bcd", "")


def test_a_change_to_external_data_redoes_everything():
    write_folder("ab")
    model = onnx.load("one.onnx")
    onnx.save(model, "one.onnx", save_as_external_data=True, location="w", size_threshold=0)
    assert rerun("in")[0] == "ab" and rerun("in")[0] == ""
    Path("w").write_bytes((2 * W).tobytes())
    assert rerun("in")[0] == "ab"
    assert_close([np.load("out/a.npz")["y"]], [np.load("in/a.npy") @ W * 2])


def test_results_of_files_that_have_gone():
    write_folder("abcde")
    rerun("in")
    Path("out/b.npz").write_text("mine")
    Path("out/z.npz").write_text("mine")
    for name in "abc":
        os.remove(f"in/{name}.npy")
    assert rerun("in", "--keep") == ("", "")
    assert "kept 2 results" in rerun("in/d.npy")[1] and len(outputs()) == 6
    assert rerun("in") == ("", "rill: removed 2 results whose files have gone\n")
    assert outputs() == ["b.npz", "d.npz", "e.npz", "z.npz"]
    shutil.copytree("out", "copy")
    for name in "de":
        os.remove(f"in/{name}.npy")
    assert "it has no npy" in run(RILL, "run", "one.onnx", "in", "-o", "copy", "--restart").stderr
    assert contents("copy") == {"b.npz": b"mine", "z.npz": b"mine"} and len(outputs()) == 4
    assert "it has no npy" in run(RILL, "run", "one.onnx", "in", "-o", "new", status=2).stderr


@each("new", ["", "z"])
def test_a_folder_with_none_of_its_earlier_files_keeps_their_results(new):
    write_folder("xy")
    os.rename("in", "other")
    write_folder("abc")
    rerun("in", "other")
    before = contents("out")
    os.rename("in", "unmounted")
    write_folder(new)
    for _ in range(2):
        done, said = rerun("in", "other", status=1)
        assert f"none of the earlier files in {Path.cwd()}/in/ is left, so their 3 results" in said
        assert "--restart starts afresh" in said and not done and contents("out") == before
    assert rerun("in", "other", "--keep")[0] == new and contents("out").items() >= before.items()
    said = rerun("in", "other", "--restart")[1]
    assert "rill: removed 3 results whose files have gone\n" in said
    assert outputs() == [f"{name}.npz" for name in "xy" + new]


@each("names", [["in"], ["in/"], ["in/a.npy", "in/b.npy"]], ids=str)
def test_a_missing_folder_keeps_its_results_and_is_no_failure_once_it_is_back(names):
    write_folder("ab")
    rerun(*names)
    os.rename("in", "unmounted")
    said = rerun(*names, status=1)[1]
    assert f"none of the earlier files in {Path.cwd()}/in/ is left" in said and "afresh" in said
    assert "not named" not in said and outputs() == ["a.npz", "b.npz"]
    os.rename("unmounted", "in")
    assert rerun(*names) == ("", "") and not run(RILL, "failures", "out").stdout


def test_failures_are_kept_until_their_files_are_mended():
    write_folder("abc")
    rerun("in")
    np.save("in/a.npy", floats(2, 4))
    Path("in/c.npy").write_text("junk")
    said = rerun("in", status=1)[1]
    assert "2 of 3 files failed" in said and outputs() == ["b.npz"]
    assert "rill: removed 2 results whose files have now failed\n" in said
    rerun("in/b.npy")
    lines = [line.split("\t") for line in run(RILL, "failures", "out").stdout.splitlines()]
    assert sorted(line[:2] for line in lines) == [["in/a.npy", "read"], ["in/c.npy", "read"]]
    assert any("float32[2, 4]" in line[2] for line in lines)
    write_folder("a")
    os.remove("in/c.npy")
    assert rerun("in") == ("a", "") and not run(RILL, "failures", "out").stdout


def test_runs_at_the_same_time_need_states_of_their_own():
    write_folder("ab")
    rerun("in/a.npy")
    with open("out/.rill-run") as state:
        fcntl.flock(state, fcntl.LOCK_EX)
        assert "in use by another run" in rerun("in/b.npy", status=1)[1]
        assert [rerun("in/b.npy", "--state", "b")[0] for _ in range(2)] == ["b", ""]
    assert outputs() == ["a.npz", "b.npz"]


def test_pieces_of_a_file_that_has_gone_are_discarded():
    write_folder("a")
    np.save("in/big.npy", floats(9999, 3))
    limit = ["prlimit", "--core=0", "--fsize=5000"]
    run(*limit, RILL, "run", "one.onnx", "in", "-o", "out", "--rows", 9, status=-signal.SIGXFSZ)
    Path("out/.mine.rill-part").write_bytes(bytes(999))
    rerun("in/a.npy")
    assert outputs() == [".big.rill-part", ".mine.rill-part", "a.npz"]
    os.remove("in/big.npy")
    assert rerun("in") == ("", "") and outputs() == [".mine.rill-part", "a.npz"]


def test_a_state_that_cannot_be_written_is_reported_beside_failed_files():
    write_folder("bcdefgh")
    Path("in/a.npy").touch()
    limit = 'trap "" XFSZ; ulimit -f 4; exec "$@"'
    command = [RILL, "run", "one.onnx", "in", "-o", "out"]
    said = run("sh", "-c", limit, "sh", *command, status=1).stderr
    assert "in/a.npy: " in said and ".rill-run: cannot write it: File too large" in said
    os.remove("in/a.npy")
    assert 0 < len(rerun("in")[0]) < 7 and len(outputs()) == 7


@each("rows", [[], ["--rows", 2]], ids=str)
def test_after_any_changes_and_kills_the_results_are_a_fresh_run_s(rows):
    """A limit on the size of files kills it at a seeded point, as its state grows."""
    choice = random.Random(len(rows))
    command = [RILL, "run", "one.onnx", "in", *rows, "-o"]
    write_folder("abcdef")
    statuses = []
    for _ in range(8):
        for _ in range(choice.randrange(3)):
            size = os.path.getsize("out/.rill-run") if os.path.exists("out/.rill-run") else 0
            limit = f"--fsize={size + choice.randrange(1, 2000)}"
            words = ["prlimit", "--core=0", limit, *map(str, command), "out"]
            statuses.append(subprocess.run(words, capture_output=True).returncode)
            for name in choice.sample("bcdefgh", 3):
                Path(f"in/{name}.npy").unlink(missing_ok=True)
                write_folder(choice.choice(["", name]))
        write_folder(choice.sample("bcdefgh", 2))
        run(*command, "out")
        run(*command, "fresh")
        assert contents("out") == contents("fresh")
        shutil.rmtree("fresh")
        write_folder(choice.sample("bcdefgh", 3))
    assert statuses.count(-signal.SIGXFSZ) > 2


def test_an_interrupt_stops_it():
    np.save("a.npy", floats(3000000, 3))
    command = [RILL, "run", "one.onnx", "a.npy", "-o", "out", "--rows", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not os.path.exists("out/.a.rill-part"):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert b"run it again" in process.stderr.read() and process.wait() == 128 + signal.SIGINT


@pytest.mark.parametrize("damaged", [None, 0, 2])
def test_resuming_within_a_file(damaged):
    inputs, spool = inputs_of(999), Path("out/.big.rill-part")
    np.savez("big.npz", **inputs)
    command = [RILL, "run", "two.onnx", "big.npz", "-o", "out", "--rows", "7", "--device", "cpu"]
    run(*command)
    with np.load("out/big.npz") as whole:
        header, piece = 168, 7 * sum(whole[name][0].nbytes for name in whole) + 4
    shutil.rmtree("out")
    run("sh", "-c", 'ulimit -c 0; ulimit -f 10; exec "$@"', "sh", *command, status=-signal.SIGXFSZ)
    assert outputs() == [".big.rill-part"]
    kept = (spool.stat().st_size - header) // piece
    assert kept > 3
    if damaged is not None:  # as by a power cut
        kept = damaged
        with open(spool, "r+b") as file:
            file.seek(header + damaged * piece)
            file.write(bytes(piece))
    run(*command, RILL_TRACE="trace")
    assert len(computed()) == 143 - kept
    check("out/big.npz", inputs)
    assert outputs() == ["big.npz"]


def test_a_file_that_fails_late_leaves_nothing():
    inputs = inputs_of(1000)
    np.savez("good.npz", **inputs)
    with open("good.npz", "rb") as whole, open("bad.npz", "wb") as file:
        file.write(whole.read().replace(inputs["x"][0].tobytes(), bytes(12)))
    done = run(RILL, "run", "two.onnx", "bad.npz", "good.npz", "-o", "out", "--rows", 64, status=1)
    assert done.stderr.count("bad.npz") == 1 and "CRC" in done.stderr and outputs() == ["good.npz"]
    check("out/good.npz", inputs)


def test_rows_take_bounded_memory():
    onnx.save(parsed("g (float[N, 256] x) => (float[N, 256] y) { y = Neg(x) }"), "wide.onnx")
    x = np.broadcast_to(floats(200000, 1), (200000, 256))
    np.savez("big.npz", x=x)
    assert (
        peak_mib(RILL, "run", "wide.onnx", "big.npz", "-o", "out", "--rows", 500, "--device", "cpu")
        < 100
    )
    assert np.array_equal(np.load("out/big.npz")["y"], -x)


def test_rows_that_affect_each_other_are_refused_once():
    onnx.save(
        parsed("g (float[N, 3] x) => (float[N, 3] y) { y = Softmax<axis = 0>(x) }"), "mix.onnx"
    )
    for name in "ab":
        np.save(f"{name}.npy", floats(9, 3))
    done = run(RILL, "run", "mix.onnx", "a.npy", "b.npy", "-o", "out", "--rows", 4, status=1)
    assert done.stderr.count("\n") == 1 and 'Softmax "y"' in done.stderr and not outputs()


def test_a_model_for_one_row_takes_many():
    onnx.save(parsed("g (float[1, 3] x) => (float[1, 2] y) { y = MatMul(x, w) }", w=W), "row.onnx")
    np.save("a.npy", x := floats(9, 3))
    run(RILL, "run", "row.onnx", "a.npy", "-o", "out", "--rows", 4)
    assert_close([np.load("out/a.npz")["y"]], [x @ W])


def test_progress_on_a_terminal():
    np.save("a.npy", floats(3000000, 3))
    ours, theirs = pty.openpty()
    command = [RILL, "run", "one.onnx", "a.npy", "-o", "out", "--rows", "1"]
    with subprocess.Popen(command, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b" left" not in shown:
            shown += os.read(ours, 999)
        process.kill()
    assert b" of 3000000 pieces" in shown


@pytest.mark.skipif(not (BUILD / "tools/rill-mpi").exists(), reason="it is built without MPI")
def test_ranks():
    launch = ["mpiexec", "-n", 3, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    settings = {"pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo", "plm": "isolated"}
    launch += [word for pair in settings.items() for word in ("--mca", *pair)] + [RILL]
    sets, files = write_each_format((50, 140, 9, 80))
    command = [*launch, "run", "two.onnx", "-o", "out", "--rows", 4]
    done = run(*command, stdin="\n".join([*files, "gone.npz"]), status=1, RILL_TRACE="trace")
    assert done.stderr.count("gone.npz") == 1
    for name, inputs in sets.items():
        check(f"out/{name}.npz", inputs)
    traces = [name for name in os.listdir() if name.startswith("trace")]
    assert len(traces) == 3 and sum('"layer":"p"' in Path(name).read_text() for name in traces) > 1
    assert run(RILL, "failures", "out").stdout.startswith("gone.npz\tread\t")
    np.savez("e.npz", **(changed := inputs_of(30)))
    run(*command, *files, RILL_TRACE="trace")
    assert computed() == ["e"] * 8 and not run(RILL, "failures", "out").stdout
    check("out/e.npz", changed)
    assert run(*command, "a.npz", "a.npz", status=2).stderr.count("one stem") == 1


def test_show():
    shown = run(RILL, "show", "two.onnx").stdout
    for part in (
        "x: float32[batch, 3]",
        "m: int64[batch]",
        "3 nodes: 1 MatMul, 1 Mul, 1 Neg",
        "6 weights in 24 bytes",
        "can run it",
    ):
        assert part in shown
    onnx.save(parsed("g (float[3] x) => (float[3] y) { a = Foo(x) y = Bar(a) }"), "odd.onnx")
    assert (
        "cannot run it, because it lacks:\n  Bar\n  Foo\n" in run(RILL, "show", "odd.onnx").stdout
    )
    os.truncate("odd.onnx", 30)
    assert "truncated" in run(RILL, "show", "odd.onnx", status=1).stderr


def test_a_report_gives_time_by_layer():
    text = (
        "g (float[N, 64] x) => (float[N, 32] y) { [dense] h = MatMul(x, w) [soft] y = Softmax(h) }"
    )
    onnx.save(parsed(text, w=floats(64, 32)), "net.onnx")
    np.save("a.npy", floats(100, 64))
    run(RILL, "run", "net.onnx", "a.npy", "-o", "out", RILL_TRACE="trace.json")
    layers = {
        row["name"]: row
        for row in json.loads(run(RILL, "report", "trace.json", "--json").stdout)["layers"]
    }
    assert (
        layers["dense"]["flops"] == 2 * 100 * 64 * 32
        and layers["soft"]["bytes"] == 2 * 100 * 32 * 4
    )
    assert layers["dense"]["gflop_per_s"] == pytest.approx(409.6 / layers["dense"]["total_us"])
    for more in [], ["--layers"]:
        shown = run(RILL, "report", "trace.json", *more).stdout
        assert "GFLOP/s       GB/s  layer" in shown and "  dense\n" in shown
