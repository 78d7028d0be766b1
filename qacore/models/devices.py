"""Choosing a torch device, and sharing CPU work among threads."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from typing import TypeVar

import torch

from qacore.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
_thread = threading.local()


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or the best one present: CUDA, then Apple's MPS, then the CPU."""
    if name is None or name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"device {str(name)!r} is unknown or not present: use cpu, cuda, cuda:N or mps"
        ) from error
    return device


def thread_map(
    work: Callable[[Item], Result], items: Iterable[Item], device: torch.device
) -> Iterator[Result]:
    """`map`, in order, with one single-threaded worker for each of torch's threads if `device` is the CPU.

    The networks are many small operations, which scale better side by side than each split up.
    """
    workers = torch.get_num_threads()
    items = iter(items)
    first = list(islice(items, 2))  # a lone item keeps all threads for itself
    items = chain(first, items)
    if workers == 1 or len(first) < 2 or device.type != "cpu" or getattr(_thread, "is_worker", False):
        yield from map(work, items)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool(workers).submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    pool = ThreadPoolExecutor(workers, "qacore")
    started = threading.Barrier(workers)

    def start(_: int) -> None:
        _thread.is_worker = True
        torch.get_num_threads()  # torch sets a thread's count on first use, which would undo ours
        torch.set_num_threads(1)
        started.wait()

    list(pool.map(start, range(workers)))
    torch.set_num_threads(workers)  # the default for new threads, which the workers changed
    return pool
