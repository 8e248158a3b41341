"""What the benchmarks share: timing a call or a whole process, and printing a table."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from typing import Any

import psutil

MOODLINE = [str(Path(sys.executable).with_name("moodline"))]
SENTIMENT140_LABELS = ["--labels", "0=negative,4=positive"]


@dataclass(frozen=True)
class Process:
    seconds: float
    gigabytes: float
    """The peak of resident memory, summed over the process and its children."""
    output: str


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median seconds, and the last result."""
    seconds, result = [], None
    for _ in range(repeats):
        result, start = None, time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return median(seconds), result


def run(command: Sequence[object], **environment: object) -> Process:
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), env=variables, stdout=output, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
        seconds = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(f"{command} failed:\n{errors.read()}")
        return Process(seconds, peak / 1e9, output.read())


def typical(processes: Iterable[Process]) -> Process:
    """The run of median length."""
    ordered = sorted(processes, key=lambda process: process.seconds)
    return ordered[len(ordered) // 2]


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, for docs/benchmarks.md."""
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
