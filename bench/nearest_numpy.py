"""examples/nearest in NumPy: the same algorithm, in place, in a buffer that is reused."""

import gzip
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_info  # type: ignore[import-untyped]

DATASET = Path("/usr/share/datasets/fashion-mnist")


def read(name: str, header: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress((DATASET / name).read_bytes()), np.uint8, offset=header)


def main(batch: int, output: Path) -> None:
    train = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784).astype(np.float32)
    test = read("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 784).astype(np.float32)
    halves = 0.5 * np.einsum("ij,ij->i", train, train)
    buffer = np.empty((batch, len(train)), np.float32)
    nearest = np.empty(len(test), np.int64)
    for start in range(0, len(test), batch):
        queries = test[start : start + batch]
        scores = np.matmul(queries, train.T, out=buffer[: len(queries)])
        scores -= halves
        nearest[start : start + batch] = scores.argmax(axis=1)
    found = read("train-labels-idx1-ubyte.gz", 8)[nearest]
    correct = np.count_nonzero(found == read("t10k-labels-idx1-ubyte.gz", 8))
    output.write_text("".join(f"{index}\n" for index in nearest))
    print(f"correct: {correct} of {len(test)}")


if __name__ == "__main__":
    if sys.argv[1] == "--version":
        blas = threadpool_info()[0]
        print(
            f"NumPy {np.__version__}, OpenBLAS {blas['version']}"
            f" with its {blas['architecture']} kernel"
        )
    else:
        main(int(sys.argv[1]), Path(sys.argv[2]))
