"""Compiled kernels, and the threads that run them."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

from moodline.kernels.cache import KernelCache

Item = TypeVar("Item")
Result = TypeVar("Result")

BATCH_ROWS = 2048
"""Small enough that a batch stays in the processor's cache from one kernel to the next."""

# Once it has freed a block this large, glibc keeps twice that for reuse (see mallopt(3)). Otherwise each
# batch's arrays go back to the system, and faulting them in again takes as long as tokenising.
np.empty(6 << 20, np.uint8)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function with Numba when it is first called, and keep the result on disk.

    It fills arrays that its caller allocates. That lets it run without Numba's reference counting,
    whose atomic operations would cost more than the work in the inner loops.
    """
    return _compiled(function, _nrt=False)


def allocating_kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that allocates arrays and calls kernels. On a few texts, Python would cost more."""
    # Inlined, since each level of compiled calls would optimise all the kernels below it again.
    return _compiled(function, inline="always")


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    compiled: Any = njit(nogil=True, error_model="numpy", **options)(function)
    compiled._cache = KernelCache(function)
    return compiled


def cores() -> int:
    """Return how many threads to use: `MOODLINE_THREADS`, or the cores that this process may run on."""
    if threads := os.environ.get("MOODLINE_THREADS"):
        return max(1, int(threads))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Run `work` on each item, on all cores. Results come in order, and few are ever waiting."""
    if len(items) == 1:
        yield work(items[0])
        return
    threads = cores()
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        for future in waiting:
            yield future.result()


def joined(work: Callable[[slice], Sequence[NDArray]], rows: int) -> Sequence[NDArray]:
    """Run `work` on each batch of rows, on all cores, and concatenate each of the arrays that it returns.

    Batches are copied into place as they come. Keeping them all to concatenate would double the peak
    memory, and fresh memory is slow to touch. Room that is reserved but never touched costs nothing.
    """
    if rows <= BATCH_ROWS:
        return work(slice(0, rows))
    batches = [slice(start, min(start + BATCH_ROWS, rows)) for start in range(0, rows, BATCH_ROWS)]
    buffers: list[NDArray] = []
    for number, arrays in enumerate(in_threads(work, batches), 1):
        if not buffers:
            buffers, sizes = [array[:0] for array in arrays], [0] * len(arrays)
        for position, array in enumerate(arrays):
            start, stop = sizes[position], sizes[position] + len(array)
            if stop > len(buffers[position]):
                room = int(1.25 * stop * max(rows / (number * BATCH_ROWS), 1))
                larger = np.empty((room, *array.shape[1:]), array.dtype)
                larger[:start], buffers[position] = buffers[position][:start], larger
            buffers[position][start:stop], sizes[position] = array, stop
    return [cut_to(size, buffer) for buffer, size in zip(buffers, sizes, strict=True)]


def cut_to(size: int, array: NDArray) -> NDArray:
    """Shrink an array that nothing else refers to. If it owns its memory, the rest is freed."""
    if array.flags.owndata:
        array.resize((size, *array.shape[1:]), refcheck=False)
    return array[:size] if array.base is not None else array
