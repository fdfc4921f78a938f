"""Time librill-mpi on one host, beside plain MPI and StarPU-MPI. Run `make bench-cluster`."""

import argparse
import re
from collections.abc import Callable, Mapping
from functools import partial

from harness import Run, alternate, run

ONE_HOST = "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --mca plm isolated"
STARPU = {"STARPU_SILENT": "1", "STARPU_NCPU": "1", "STARPU_NOPENCL": "0"}
# With the last two, its MPI thread runs the tasks too, and does not compete with a worker.
STARPU_SETTINGS = [
    {
        "STARPU_SCHED": policy,
        "STARPU_WORKERS_NOBIND": "1",
        "STARPU_MPI_DRIVER_CALL_FREQUENCY": polls,
        "STARPU_MPI_DRIVER_TASK_FREQUENCY": tasks,
    }
    for policy in ("eager", "prio", "lws")
    for polls, tasks in (("0", "0"), ("1", "1"), ("1", "8"))
]


def launch(ranks: int, command: str, settings: Mapping[str, str]) -> Run:
    """Two ranks have a core each, and one has both. The examples see to that themselves."""
    binding = "none" if command.startswith("examples/") else "core"
    launcher = f"mpirun --allow-run-as-root {ONE_HOST} -np {ranks} --bind-to {binding}"
    everything = {"RILL_WORKERS": str(2 // ranks), "OPENBLAS_NUM_THREADS": "1", **settings}
    return run(f"{launcher} {command}".split(), everything)


def operation(case: str, size: int) -> float:
    return float(launch(2, f"bench/cluster/messages {case} {size}", {}).output)


def whole_run(ranks: int, command: str) -> float:
    return launch(ranks, command, {}).seconds


def factorisation(ranks: int, command: str, settings: Mapping[str, str]) -> float:
    return float(re.findall(r"([\d.]+) ms", launch(ranks, command, settings).output)[0]) / 1000


def messages(rounds: int) -> None:
    print("| Microseconds | Bytes | Rill | Plain MPI | Times |\n|---|---|---|---|---|")
    for case in ("message", "all-reduce"):
        for size in (8, 1024, 1 << 17, 1 << 24):
            contenders = {name: partial(operation, name, size) for name in (case, f"plain-{case}")}
            ours, plain = alternate(contenders, rounds).values()
            print(f"| {case} | {size} | {ours:.3g} | {plain:.3g} | {ours / plain:.2f} |")
    alone = {case: partial(operation, case, 8) for case in ("foreign-task", "item")}
    for case, figure in alternate(alone, rounds).items():
        print(f"| {case} | 8 | {figure:.3g} | | |")


def examples(rounds: int) -> None:
    print("| Seconds | One rank of two workers | Two ranks of one | Speed |\n|---|---|---|---|")
    cases: dict[str, Callable[..., float]] = {
        "nearest_mpi": whole_run,
        "train_mpi": whole_run,
        "train_mpi --batch 1024": whole_run,
        "cholesky_mpi": partial(factorisation, settings={}),
    }
    for command, measure in cases.items():
        contenders = {str(n): partial(measure, n, f"examples/{command}") for n in (1, 2)}
        one, two = alternate(contenders, rounds).values()
        print(f"| `{command}` | {one:.3g} | {two:.3g} | {one / two:.0%} |", flush=True)


def starpu(rounds: int) -> None:
    print("| Cholesky, seconds | Rill | StarPU-MPI | Times its speed |\n|---|---|---|---|")
    for size, tile in ((2048, 64), (2048, 128), (4096, 256)):
        options = f"--size {size} --tile {tile}"
        contenders = {"Rill": partial(factorisation, 2, f"examples/cholesky_mpi {options}", {})}
        for settings in STARPU_SETTINGS:
            command = f"bench/cluster/starpu {options}"
            contenders[str(settings)] = partial(factorisation, 2, command, STARPU | settings)
        ours, *theirs = alternate(contenders, rounds).values()
        best = min(theirs)
        print(f"| {size} in tiles of {tile} | {ours:.3g} | {best:.3g} | {best / ours:.2f} |")


def main() -> None:
    tables = {table.__name__: table for table in (messages, examples, starpu)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    options = parser.parse_args()
    for name in options.only:
        tables[name](options.rounds)
        print(flush=True)


if __name__ == "__main__":
    main()
