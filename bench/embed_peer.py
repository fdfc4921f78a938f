"""usage: embed_peer.py MODEL IN.txt OUT.npy BATCH. Prints the seconds after the imports."""

import sys
import time
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

folder, source, target, batch = sys.argv[1:]
start = time.perf_counter()
model = SentenceTransformer(folder, device="cpu")
lines = Path(source).read_bytes().decode().split("\n")[:-1]
np.save(target, model.encode(lines, batch_size=int(batch), normalize_embeddings=True))
print(time.perf_counter() - start)
