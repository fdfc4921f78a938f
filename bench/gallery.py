"""Whether the profiler names each slow program's cause, and prices it. See `make bench-gallery`."""

import argparse
import gzip
import json
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import run

GALLERY = "bench/gallery/run"
TOLERANCE = 1.5


@dataclass(frozen=True)
class Exhibit:
    name: str
    kind: str = ""  # of the first finding; none if it is healthy
    what: str = ""
    advice: str = ""

    def is_named_by(self, findings: list[dict[str, Any]]) -> bool:
        return bool(findings) and (
            findings[0]["kind"] == self.kind
            and self.what in findings[0]["what"]
            and self.advice in findings[0]["advice"]
        )


def seconds(exhibit: Exhibit, form: str) -> float:
    return float(run([GALLERY, exhibit.name, form, "full"], {}).output)


def report(exhibit: Exhibit, form: str, trace: Path) -> dict[str, Any]:
    run([GALLERY, exhibit.name, form, "full", str(trace)], {})
    return dict(json.loads(run(["tools/rill", "report", str(trace), "--json"], {}).output))


def judge(exhibit: Exhibit, rounds: int, trace: Path) -> bool:
    """Prints its row. The price and the gains are shares of the slow run."""
    right, clean, others = 0, 0, set()
    shares = [[0.0] * rounds for _ in range(3)]
    for i in range(rounds):
        twin = report(exhibit, "mended", trace)
        clean += not twin["findings"]
        others |= {f"twin: {finding['kind']}" for finding in twin["findings"]}
        if not exhibit.kind:
            continue
        slow = report(exhibit, "slow", trace)
        if exhibit.is_named_by(slow["findings"]):
            right += 1
            shares[0][i] = slow["findings"][0]["cost_us"] / slow["wall_us"]
        else:
            others.add(slow["findings"][0]["kind"] if slow["findings"] else "none")
        shares[1][i] = 1 - twin["wall_us"] / slow["wall_us"]
        shares[2][i] = 1 - seconds(exhibit, "mended") / seconds(exhibit, "slow")
    price, gain, plain_gain = (statistics.median(values) for values in shares)
    is_fair = price / TOLERANCE <= gain <= price * TOLERANCE
    is_sound = 2 * clean > rounds and (not exhibit.kind or (2 * right > rounds and is_fair))
    cells = [exhibit.kind, f"{right}", f"{price:.0%}", f"{gain:.0%}", f"{plain_gain:.0%}"]
    notes = ("" if is_sound else "**Missed.** ") + ", ".join(sorted(others))
    row = [exhibit.name, *(cells if exhibit.kind else ["healthy", *[""] * 4]), f"{clean}", notes]
    print(f"| {' | '.join(row)} |", flush=True)
    return is_sound


def record(exhibit: Exhibit, folder: Path, trace: Path) -> None:
    """Brief runs, for the tests."""
    for form in ("slow", "mended") if exhibit.kind else ("mended",):
        run([GALLERY, exhibit.name, form, "brief", str(trace)], {})
        packed = gzip.compress(trace.read_bytes(), mtime=0)
        (folder / f"{exhibit.name}.{form}.json.gz").write_bytes(packed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these exhibits")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--record", type=Path, metavar="FOLDER", help="save traces there instead")
    options = parser.parse_args()
    listing = run([GALLERY], {}).output
    exhibits = [Exhibit(*line.split("\t")) for line in listing.splitlines()]
    exhibits = [e for e in exhibits if not options.names or e.name in options.names]
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.json"
        if options.record:
            (options.record / "exhibits.tsv").write_text(listing + "\n")
            for exhibit in exhibits:
                record(exhibit, options.record, trace)
            return
        print(
            f"| Program | First finding | Right, of {options.rounds} | Priced at | Gained "
            f"| Gained with no trace | Twin has none, of {options.rounds} | Also seen |"
        )
        print("|---" * 8 + "|")
        verdicts = [judge(exhibit, options.rounds, trace) for exhibit in exhibits]
    if not all(verdicts):
        raise SystemExit(f"{verdicts.count(False)} of {len(verdicts)} missed")


if __name__ == "__main__":
    main()
