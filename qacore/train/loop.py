"""The training loop that every model shares: validation, selection, checkpoints and learning curves."""

import math
import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from qacore import __version__, distributed
from qacore.errors import InputError
from qacore.files import writing
from qacore.models.weights import Weights, read_weights, write_weights
from qacore.report.plots import plot_learning_curves

CHECKPOINT = "checkpoint.safetensors"
_CHECKPOINT_SECONDS = 60


class Task(ABC):
    """One model and its data. A batch may depend only on the network, its number and its generator."""

    kind: str
    network: torch.nn.Module
    criterion: str  # the validation figure that selects the weights; higher is better, but for "loss"
    gradient_limit: float | None = None  # the norm that gradients are clipped to
    record: dict[str, Any]  # what the weight file says of the data

    @abstractmethod
    def optimizer(self) -> torch.optim.Optimizer: ...

    @abstractmethod
    def loss(self, step: int, rng: np.random.Generator) -> torch.Tensor: ...

    @abstractmethod
    def validate(self) -> dict[str, float]: ...

    def rate(self, step: int, steps: int) -> float:
        """The learning rate's factor: a short warm-up, then a cosine."""
        return min((step + 1) / (0.02 * steps), 1) * (0.01 + 0.99 * math.cos(math.pi / 2 * step / steps) ** 2)

    def tensors(self) -> dict[str, torch.Tensor]:
        """What goes into the weight file."""
        return self.network.state_dict()

    def report(self, out: Path) -> None:  # noqa: B027
        """Write more about the last validation, whose weights are the best so far."""


@dataclass(frozen=True)
class Run:
    out: Path
    steps: int
    validations: int
    batches: int  # whose gradients are averaged in a step; the processes of torchrun share them
    seed: int
    resume: bool
    command: str
    settings: dict[str, Any]  # a resumed run must have the same

    def prepare(self) -> Weights | None:
        """Make the folder, and return the checkpoint to resume from. An earlier run is never overwritten."""
        with writing(self.out):
            self.out.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.out).close()
        used = any(self.out.glob("[!.]*.safetensors"))
        if used and not self.resume:
            raise InputError(f"{self.out} holds an earlier run: add --resume, or choose another --out")
        if not (self.out / CHECKPOINT).exists():
            if used:
                raise InputError(
                    f"{self.out} holds weights but no checkpoint to resume: choose another --out"
                )
            return None
        checkpoint = read_weights(self.out / CHECKPOINT, "checkpoint")
        before = {"batches": 1} | checkpoint.record["settings"]
        if changed := [
            f"{name} was {value}" for name, value in before.items() if self.settings.get(name) != value
        ]:
            raise InputError(f"cannot resume with other settings: {', '.join(changed)}")
        return checkpoint


def train(task: Task, run: Run, checkpoint: Weights | None = None) -> Path:
    """Train, and return the file of the weights that validated best."""
    optimizer = task.optimizer()
    rates = [group["lr"] for group in optimizer.param_groups]
    state: dict[str, Any] = {"settings": run.settings, "step": 0, "losses": [], "history": []}
    distributed.wait()  # so that none takes the first checkpoint for an earlier run's
    first = distributed.rank() == 0
    if checkpoint:
        state = checkpoint.record
        _restore(checkpoint, task.network, optimizer)
    elif first:
        _save(run.out, state, task.network, optimizer)
    best = run.out / f"{task.kind}.safetensors"
    validated = set(np.linspace(0, run.steps, run.validations + 1).round().astype(int).tolist())
    saved_at = 0.0
    bar = tqdm(
        range(state["step"], run.steps),
        task.kind,
        run.steps,
        initial=state["step"],
        disable=None if first else True,
    )
    for step in bar:
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * task.rate(step, run.steps)
        optimizer.zero_grad()
        loss = _accumulate(task, run, step)
        if not math.isfinite(loss):
            raise InputError(f"the loss is not finite at step {step + 1}: lower --rate")
        if task.gradient_limit:
            torch.nn.utils.clip_grad_norm_(task.network.parameters(), task.gradient_limit)
        optimizer.step()
        state["step"] = step + 1
        state["losses"].append(loss)
        if not first:
            continue
        if step + 1 in validated:
            _validate(task, run, state, best)
        if step + 1 in validated or bar.format_dict["elapsed"] > saved_at + _CHECKPOINT_SECONDS:
            _save(run.out, state, task.network, optimizer)
            saved_at = bar.format_dict["elapsed"]
    return best


def _accumulate(task: Task, run: Run, step: int) -> float:
    """Leave the mean gradient of a step's batches, and return their mean loss, however many processes share them.

    Each batch moves batch norm's running statistics from where the step found them, and the moves are averaged.
    """
    statistics = [buffer for name, buffer in task.network.named_buffers() if ".running_" in name]
    before, after = [buffer.clone() for buffer in statistics], list(map(torch.zeros_like, statistics))
    losses = []
    for batch in range(step * run.batches + distributed.rank(), (step + 1) * run.batches, distributed.size()):
        rng = np.random.default_rng([run.seed, batch])
        torch.manual_seed(int(rng.integers(1 << 62)))
        task.network.train()
        losses.append(task.loss(batch, rng) / run.batches)
        losses[-1].backward()
        for buffer, start, mean in zip(statistics, before, after, strict=True):
            mean += buffer / run.batches
            buffer.copy_(start)
    loss = torch.stack(losses).detach().sum()
    gradients = [parameter.grad for parameter in task.network.parameters() if parameter.grad is not None]
    distributed.add_up([loss, *after, *gradients])
    for buffer, mean in zip(statistics, after, strict=True):
        buffer.copy_(mean)
    return loss.item()


def _validate(task: Task, run: Run, state: dict[str, Any], best: Path) -> None:
    task.network.eval()
    with torch.no_grad():
        figures = task.validate()
    row = {"step": state["step"], "training_loss": float(np.mean(state["losses"])), **figures}
    sign = -1 if task.criterion == "loss" else 1
    if all(sign * figures[task.criterion] >= sign * earlier[task.criterion] for earlier in state["history"]):
        record = {
            "qacore": __version__,
            "command": run.command,
            "seed": run.seed,
            "figures": row,
            **task.record,
        }
        write_weights(best, Weights(task.kind, task.tensors(), record))
        task.report(run.out)
    state["history"].append(row)
    state["losses"] = []
    tqdm.write("  ".join(f"{name} {value:.5g}" for name, value in row.items()))
    plot_learning_curves(state["history"], run.out / "curves.png")


def _save(
    out: Path, state: dict[str, Any], network: torch.nn.Module, optimizer: torch.optim.Optimizer
) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
    write_weights(out / CHECKPOINT, Weights("checkpoint", tensors, state))


def _restore(checkpoint: Weights, network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
    parts: dict[str, dict[str, torch.Tensor]] = {}
    for key, tensor in checkpoint.tensors.items():
        part, name = key.split("/")
        parts.setdefault(part, {})[name] = tensor
    Weights("checkpoint", parts.pop("network"), {}).load_into(network)
    moments = {int(index): tensors for index, tensors in parts.items()}
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})


def epoch_slice(count: int, step: int, size: int, seed: int) -> list[int]:
    """The `size` items of a step, out of `count` that are shuffled anew for each pass."""
    epochs, places = np.divmod(np.arange(step * size, (step + 1) * size), count)
    orders = {
        epoch: np.random.default_rng([seed, epoch, 1]).permutation(count) for epoch in set(epochs.tolist())
    }
    return [int(orders[epoch][place]) for epoch, place in zip(epochs.tolist(), places, strict=True)]
