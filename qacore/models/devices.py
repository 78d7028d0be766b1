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

Device = str | torch.device | None
Item = TypeVar("Item")
Result = TypeVar("Result")
CPU = torch.device("cpu")
_thread = threading.local()


def pick_device(name: Device = None) -> torch.device:
    """The named device, or the best one present: CUDA, then Apple's MPS, then the CPU."""
    if name is None or name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        device = torch.device(name)
        probe = torch.zeros(1, device=device)
        probe.cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"device {str(name)!r} is unknown or not present: use cpu, cuda, cuda:N or mps"
        ) from error
    return probe.device  # with its index, since each thread has a current CUDA device of its own


def free_memory(device: torch.device) -> int:
    """The bytes that batches may take on an accelerator. It is 0 for a CPU, where small batches are faster."""
    if device.type == "cuda":
        idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + idle
    return 0 if device == CPU else 4_000_000_000


def product_type(device: torch.device) -> torch.dtype | None:
    """What the 3DCNN's convolutions multiply in: bfloat16 on cards that have it. All else stays float32."""
    fast = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    return torch.bfloat16 if fast else None


def thread_map(
    work: Callable[[Item], Result], items: Iterable[Item], device: torch.device, ahead: int = 0
) -> Iterator[Result]:
    """`map`, in order, with one single-threaded worker for each of torch's threads, and `ahead` more items queued.

    The networks are many small operations, which scale better side by side than each split up. MPS cannot
    be shared among threads.
    """
    workers = torch.get_num_threads()
    items = iter(items)
    first = list(islice(items, 2))  # a lone item keeps all threads for itself
    items = chain(first, items)
    if (
        (workers == 1 and not ahead)
        or len(first) < 2
        or device.type == "mps"
        or getattr(_thread, "is_worker", False)
    ):
        yield from map(work, items)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool(workers).submit(work, item))
            if len(pending) > 2 * workers + ahead:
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
