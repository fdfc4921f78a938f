"""How many workers each op and model could use. Run it with `make bench-parallelism`.

The ratios are work over critical path, from traces. They are not timings on many cores, and know
nothing of memory bandwidth. Kernels are cut for a simulated machine with a core for each worker,
and one thread then runs all the pieces, so that none is pre-empted.

- The figures are `rill report`'s. It counts a loop's pieces as equal, but for the longest if that
  is more than four times their mean. A kernel's serial code is all on the path. Waking workers is
  not, and nor is the caller's own time between ops.
- Each loop's longest piece is given its median over the rounds, and the round with the shortest
  path is shown. Run it on an idle machine: a pre-emption is counted as a long piece.
- The path still has the tracer's own writes, and a timer's interrupt in any loop that is long
  enough to meet one in most rounds. Those lower the ratios of ops that take a few milliseconds.
- Where the cuts change no bits, a kernel may make about a piece for each worker. Its ratio then
  cannot pass the number of workers, which `--op-workers` and `--model-workers` set.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import run

DRIVER, RILL = "bench/parallelism/run", "tools/rill"
MODELS = {
    "ResNet-50, one image": ("resnet50_script", ""),
    "MiniLM, 16 tokens": ("minilm", ":16"),
    "MiniLM, 128 tokens": ("minilm", ":128"),
}


@dataclass(frozen=True)
class Target:
    workers: int
    must: float
    goal: float


def discount_interruptions(paths: Sequence[Path]) -> None:
    """An interrupt makes one piece stand out in one round. Every round runs the same loops in the
    same order, so each loop's longest piece is given its median over the rounds."""
    traces = [json.loads(path.read_text()) for path in paths]
    events = [t["traceEvents"] if isinstance(t, dict) else t for t in traces]
    parts = [[e["args"] for e in listed if "longest" in e.get("args", {})] for listed in events]
    if len({len(listed) for listed in parts}) > 1:
        return
    for same in zip(*parts, strict=True):
        longest = statistics.median(part["longest"] for part in same)
        for part in same:
            part["longest"] = longest
    for path, whole in zip(paths, traces, strict=True):
        path.write_text(json.dumps(whole))


def trace(case: str, workers: int, rounds: int) -> tuple[float, float]:
    """Microseconds of work and of critical path, in the round whose path is shortest."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.json") for i in range(rounds)]
        machine = {"HWLOC_SYNTHETIC": f"core:{workers} pu:1", "RILL_WORKERS": str(workers)}
        run([DRIVER, case, *map(str, paths)], machine)
        discount_interruptions(paths)
        reports = [json.loads(run([RILL, "report", "--json", str(p)], {}).output) for p in paths]
    best = min(reports, key=lambda report: float(report["span_us"]))
    return best["work_us"], best["span_us"]


def print_table(cases: dict[str, str], target: Target, rounds: int, words: Sequence[str]) -> None:
    chosen = [t for t in cases if not words or any(word in t for word in words)]
    if not chosen:
        return
    print(f"\nFrom traces, cut for {target.workers} workers; not timed on that many cores.\n")
    print(f"| Case | Work, ms | Critical path, ms | Ratio | Of {target.must} and {target.goal} |")
    print("|---|---|---|---|---|")
    for title in chosen:
        work, path = trace(cases[title], target.workers, rounds)
        ratio = work / path if path else 1  # the caller did it all, outside any task
        verdict = "both" if ratio >= target.goal else "first" if ratio >= target.must else "neither"
        figures = f"{work / 1e3:.1f} | {path / 1e3:.3f} | {ratio:.0f}"
        print(f"| {title} | {figures} | {verdict} |", flush=True)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases that have one of these")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--op-workers", type=int, default=192)
    parser.add_argument("--model-workers", type=int, default=64)
    parser.add_argument("--zoo", type=Path, default=Path("tests/onnx/zoo"), help="of the models")
    options = parser.parse_args(arguments)

    names = run([DRIVER], {}).output.splitlines()
    print_table(
        {name: name for name in names},
        Target(options.op_workers, 48, 200),
        options.rounds,
        options.words,
    )
    models = {}
    for title, (folder, tokens) in MODELS.items():
        path = options.zoo / folder / "model.onnx"
        if path.exists():
            models[title] = f"{path}{tokens}"
        else:
            print(f"\n{title} is left out: `tests/onnx/zoo.py {options.zoo} {folder}` makes it.")
    # A model's pieces are short beside an interrupt, and its rounds are cheap.
    print_table(models, Target(options.model_workers, 16, 48), 3 * options.rounds, options.words)


if __name__ == "__main__":
    main()
