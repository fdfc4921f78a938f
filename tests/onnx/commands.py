"""The programs of the build tree, run as a user runs them."""

import os
import subprocess
import sys
from pathlib import Path

BUILD = Path(os.environ["RILL_LIBRARY"]).parents[1]
RILL = BUILD / "tools/rill"


def run(*words, status=0, stdin="", **variables):
    done = subprocess.run(
        [*map(str, words)],
        input=stdin,
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, **variables},
    )
    assert done.returncode == status, done.stderr
    return done


def peak_mib(*words):
    """From a small parent, since a child's peak starts at its parent's."""
    script = "import os, sys; print(os.wait4(os.spawnv(1, sys.argv[1], sys.argv[1:]), 0)[1:])"
    report = run(sys.executable, "-S", "-c", script, *words).stdout.splitlines()[-1]
    assert report.startswith("(0,")
    return int(report.split("ru_maxrss=")[1].split(",")[0]) / 1024
