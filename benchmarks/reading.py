"""How long reading takes beside a bare `pandas.read_csv` that is told the format.

    python benchmarks/reading.py sentiment140/train.csv.gz [--times 10]

The corpus is a gzipped CSV of labels and texts with no header. Each measurement is a new process, and
leaves out imports. `--times` also reads and scores that many copies, to show how time and memory grow.
"""

import argparse
import gzip
import resource
import shutil
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

Job = Callable[[Path], int]
"""Does its work on a file, and returns the number of rows."""


def with_pandas(scratch: Path) -> Job:
    import pandas as pd

    return lambda path: len(pd.read_csv(path, header=None, names=["label", "text"], encoding="latin-1"))


def with_moodline(scratch: Path) -> Job:
    from moodline.data.labelled import read_labelled
    from moodline.settings import ReadOptions

    read_labelled(None, ReadOptions())  # Loads the compiled scanner, which is part of importing.
    return lambda path: read_labelled(path, ReadOptions()).counts["read"]


def scoring_without_a_model(scratch: Path) -> Job:
    import numpy as np
    import pyarrow as pa

    from moodline.data.scoring import score_file
    from moodline.settings import ReadOptions

    def classify(texts: pa.Array, _topics: None) -> pa.RecordBatch:
        columns = [pa.repeat("positive", len(texts)), np.linspace(0.5, 1, len(texts)).round(4)]
        return pa.record_batch(columns, ["predicted_label", "confidence"])

    score_file(None, scratch / "scored.csv", classify, ReadOptions())
    return lambda path: score_file(path, scratch / "scored.csv", classify, ReadOptions()).rows


def measure(prepare: Callable[[Path], Job], path: Path, scratch: Path) -> tuple[float, ...]:
    job = prepare(scratch)
    wall, cpu = time.perf_counter(), time.process_time()
    rows = job(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return rows, time.perf_counter() - wall, time.process_time() - cpu, peak / 1e6


def compare(title: str, path: Path, scratch: Path, repeats: int) -> None:
    jobs = {
        "pandas.read_csv": with_pandas,
        "read_labelled": with_moodline,
        "score_file, no model": scoring_without_a_model,
    }
    runs: dict[str, list[tuple[float, ...]]] = {name: [] for name in jobs}
    for _ in range(repeats):
        for name, prepare in jobs.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                runs[name].append(process.submit(measure, prepare, path, scratch).result())
    medians = {
        name: [median(values) for values in zip(*results, strict=True)] for name, results in runs.items()
    }
    for name, (rows, wall, cpu, peak) in medians.items():
        ratio = wall / medians["pandas.read_csv"][1]
        print(
            f"| {title} | {name} | {rows:,.0f} | {wall:.2f} | {cpu:.2f} | {peak:,.0f} | {ratio:.2f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--times", type=int, default=1)
    arguments = parser.parse_args()
    print(
        "| File | Reader | Rows | Seconds | CPU seconds | Peak MB | Time against pandas |\n"
        + "|---" * 7
        + "|"
    )
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        compare("gzip", arguments.corpus, scratch, arguments.repeats)
        for times in sorted({1, arguments.times}):
            with (scratch / "plain.csv").open("wb") as plain:
                for _ in range(times):
                    with gzip.open(arguments.corpus) as packed:
                        shutil.copyfileobj(packed, plain)
            compare("plain", scratch / "plain.csv", scratch, arguments.repeats)


if __name__ == "__main__":
    main()
