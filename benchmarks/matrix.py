"""Time and memory to index a data set on local embeddings: python benchmarks/matrix.py [N ...]"""

import asyncio
import csv
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from moot.matrix.datasets import read_dataset
from moot.matrix.index import INDEXES, open_index
from moot.models.embedded.embeddings import MiniLMEmbeddings

SIZES = ["5000", "50000"]
COLOURS = ["red", "olive", "navy", "amber", "ivory", "slate", "coral", "teal"]
THINGS = ["kettle", "lamp", "scarf", "stool", "basket", "mirror", "rug", "vase", "clock"]
STUFFS = ["oak", "linen", "copper", "wool", "glass", "clay", "steel"]


def peak() -> float:
    """Megabytes. Linux counts in kilobytes, and macOS in bytes."""
    used = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return used / (1e6 if sys.platform == "darwin" else 1e3)


async def measure(size: int) -> None:
    pick, path = random.Random(0).choice, Path("records.csv")
    with path.open("w", newline="") as file:
        rows = ([n, f"{pick(COLOURS)} {pick(THINGS)} {n}", pick(STUFFS)] for n in range(size))
        writer = csv.writer(file)
        writer.writerow(["id", "name", "material"])
        writer.writerows(rows)
    MiniLMEmbeddings().embed_query("warm up")
    before, start, processor = peak(), time.perf_counter(), time.process_time()
    await open_index(read_dataset(path), "local")
    built, processor = time.perf_counter(), time.process_time() - processor
    indexing = peak() - before
    index = await open_index(read_dataset(path), "local")
    reopened = time.perf_counter()
    await index.nearest("something to boil water in", 10)
    searched = time.perf_counter()
    (saved,) = INDEXES.iterdir()
    print(
        f"{size:,} records: indexed in {built - start:.0f} s ({processor:.0f} s of CPU), "
        f"in {indexing:.0f} MB over the {before:.0f} MB of the loaded model; "
        f"{saved.stat().st_size / 1e6:.0f} MB on disk; read again in {reopened - built:.2f} s; "
        f"first search in {(searched - reopened) * 1000:.0f} ms, {peak() - before:.0f} MB over"
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        asyncio.run(measure(int(sys.argv[2])))
    else:
        for size in sys.argv[1:] or SIZES:  # a process each, since a peak never comes down
            with tempfile.TemporaryDirectory() as folder:
                command = [sys.executable, str(Path(__file__).resolve()), "--one", size]
                subprocess.run(command, cwd=folder, check=True)
