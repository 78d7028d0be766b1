"""Sharing work among the processes that `torchrun` starts. With one process, nothing here does anything."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice, tee
from typing import Any, TypeVar

import torch
import torch.distributed as dist

Item = TypeVar("Item")
Result = TypeVar("Result")
_ROUND = 32  # items that each process takes before the results are gathered
_PATIENCE = timedelta(hours=12)  # the others wait while the first process validates


@contextmanager
def joined() -> Iterator[None]:
    """Join torchrun's other processes, if there are any."""
    if (
        "MASTER_ADDR" not in os.environ
        or "RANK" not in os.environ
        or int(os.environ.get("WORLD_SIZE", 1)) < 2
    ):
        yield
        return
    both = torch.cuda.is_available() and dist.is_nccl_available()
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    dist.init_process_group("cpu:gloo,cuda:nccl" if both else "gloo", timeout=_PATIENCE)
    try:
        yield
    finally:
        dist.destroy_process_group()


def size() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if size() > 1 else 0


def from_first(value: Result) -> Result:
    """The first process's `value`, in every process."""
    box = [value]
    if size() > 1:
        dist.broadcast_object_list(box, device=torch.device("cpu"))
    return box[0]


def wait() -> None:
    """Until every process has come this far."""
    add_up([torch.zeros(1)])


def add_up(tensors: Sequence[torch.Tensor]) -> None:
    """Replace each tensor by its sum over the processes."""
    if size() > 1:
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        dist.all_reduce(flat)
        for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(total.view(tensor.shape))


def share_out(
    work: Callable[[Iterable[Item]], Iterable[Result]], items: Iterable[Item]
) -> Iterator[tuple[Item, Result]]:
    """Each item with its result, in order, in the first process. Every process must list the same items."""
    if size() == 1:
        ours, theirs = tee(items)
        yield from zip(ours, work(theirs), strict=True)
        return
    items = iter(items)
    while block := list(islice(items, _ROUND * size())):
        shares: list[Any] = [None] * size()
        dist.gather_object(list(work(block[rank() :: size()])), shares if rank() == 0 else None)
        if rank() == 0:
            yield from ((item, shares[at % size()][at // size()]) for at, item in enumerate(block))
