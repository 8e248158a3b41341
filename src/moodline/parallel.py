"""Compiled kernels, and the threads that run them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from numba import njit

Item = TypeVar("Item")
Result = TypeVar("Result")

BATCH_ROWS = 2048
"""Few enough that a batch stays in the processor's cache from one kernel to the next."""

# Kernels fill arrays that their callers allocate. That lets them run without Numba's reference
# counting, whose atomic operations would otherwise cost more than the work in the inner loops.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
kernel: Callable[[Callable[..., Any]], Any] = njit(**_OPTIONS)


def cores() -> int:
    """How many threads to use: `MOODLINE_THREADS`, or the cores that this process may run on."""
    if threads := os.environ.get("MOODLINE_THREADS"):
        return max(1, int(threads))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Run `work` on each item, on all cores. Results come in order."""
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, items))


def in_batches(work: Callable[[slice], Result], rows: int) -> list[Result]:
    """Run `work` on each batch of rows. There is always a batch, if only an empty one."""
    starts = range(0, max(rows, 1), BATCH_ROWS)
    return in_threads(work, [slice(start, min(start + BATCH_ROWS, rows)) for start in starts])
