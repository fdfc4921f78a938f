"""How Rill scales. Run it with `make bench-scaling`.

Only the first tables are timings, on this machine's cores. The rest are counts and predictions,
from a simulated machine (scaling/simulator.h) and from traces, and each says so.
"""

import argparse
import json
import os
from functools import partial
from pathlib import Path

import parallelism
from harness import alternate, run
from tasks import CARRYING_DATA, Case, measure, sweep

import cluster

SMALL, LARGE = "pack:1 numa:1 l3:1 core:8 pu:1", "pack:2 numa:2 l3:4 core:8 pu:1"
JOBS = ("independent", "stencil", "buffers", "reduction", "loops", "tree", "recursion")
COUNTS = {"Locks": "locks", "Shared lines written": "shared_writes", "Wake-ups": "wake_ups"}
CROWD = 64


def heading(text: str, *columns: str) -> None:
    print(f"\n{text}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells: object) -> None:
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def locality(options: argparse.Namespace) -> None:
    heading("Timed, in ms.", "Case", "Workers", "Rill", "OpenMP loop", "Speed")
    for case in CARRYING_DATA:
        for workers in sweep():
            contenders = {
                "Rill": partial(measure, "rill", workers, "submit", case),
                "OpenMP": partial(measure, "libgomp", workers, "loop", case),
            }
            ours, theirs = alternate(contenders, options.rounds).values()
            row(case.label, workers, ours, theirs, theirs / ours)


def main_job(workers: int) -> float:
    return run(["examples/nearest"], {"RILL_WORKERS": str(workers)}).seconds


def crowding(options: argparse.Namespace) -> None:
    cpus = sweep()[-1]
    heading(f"Timed, on {cpus} CPUs.", "Case", f"{cpus} workers", f"{CROWD} workers", "Speed")
    cases = [Case("fib", 27, "ns"), Case("cholesky", 64, "ms"), *CARRYING_DATA]
    jobs = {
        f"{case.label}, {case.unit}": partial(measure, "rill", setting="submit", case=case)
        for case in cases
    }
    for label, job in {**jobs, "examples/nearest, s": partial(main_job)}.items():
        contenders = {"few": partial(job, cpus), "many": partial(job, CROWD)}
        few, many = alternate(contenders, options.rounds).values()
        row(label, few, many, few / many)


def replay(options: argparse.Namespace) -> None:
    heading("Timed: the shortest efficient task, in us.", "Workers", "Replay", "Taskflow", "Times")
    for workers in sweep()[1:]:
        contenders = {
            program: partial(measure, program, workers, setting, Case("grain", 0, "us"))
            for program, setting in (("rill", "replay"), ("taskflow", "rerun"))
        }
        ours, theirs = alternate(contenders, options.rounds).values()
        row(workers, ours, theirs, theirs / ours)


def messages(options: argparse.Namespace) -> None:
    if Path("bench/cluster/messages").exists():
        print("\nTimed, on two ranks of one host.\n")
        cluster.messages(options.rounds)


def simulate(job: str, machine: dict[str, str]) -> dict[str, float]:
    figures: dict[str, float] = json.loads(run(["bench/scaling/simulate", job], machine).output)
    return figures


def sharing(_: argparse.Namespace) -> None:
    heading(
        "Simulated: counts for each task, and a prediction, at 8 and at 128 workers.",
        "Job",
        *COUNTS,
        "All three, times",
        "Efficiency",
    )
    for job in JOBS:
        both = [simulate(job, {"HWLOC_SYNTHETIC": machine}) for machine in (SMALL, LARGE)]
        small, large = ([one[key] / one["tasks"] for key in COUNTS.values()] for one in both)
        used = [one["work_ns"] / one["workers"] / one["wall_ns"] for one in both]
        counts = (f"{a:.2f}, {b:.2f}" for a, b in zip(small, large, strict=True))
        row(job, *counts, sum(large) / sum(small), f"{used[0]:.0%}, {used[1]:.0%}")


def placement(options: argparse.Namespace) -> None:
    heading("Simulated: a chain of large ops.", "Machine", "Workers", "Bytes read on their node")
    machines = {
        f"{nodes} nodes, synthetic": {"HWLOC_SYNTHETIC": f"pack:{nodes} numa:1 l3:1 core:8 pu:1"}
        for nodes in (2, 4, 8)
    }
    machines |= {path.stem: {"HWLOC_XMLFILE": os.fspath(path)} for path in options.machines}
    for name, machine in machines.items():
        figures = simulate("ops", machine)
        local = figures["local_bytes"] / (figures["local_bytes"] + figures["remote_bytes"])
        row(name, figures["workers"], f"{local:.1%}")


def paths(_: argparse.Namespace) -> None:
    parallelism.main([])


def main() -> None:
    every = (locality, crowding, replay, messages, sharing, placement, paths)
    tables = {table.__name__: table for table in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    parser.add_argument(
        "--machines", type=Path, nargs="+", default=[], help="XML files from hwloc's lstopo"
    )
    options = parser.parse_args()
    print(run(["tools/rill", "devices"], {}).output)
    for name in options.only:
        tables[name](options)


if __name__ == "__main__":
    main()
