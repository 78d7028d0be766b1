"""``python -m qacore.train``."""

import argparse
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from qacore.arguments import add_device_and_seed, bounded, exit_status

if TYPE_CHECKING:
    from qacore.train.loop import Task


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m qacore.train", description="Train one of qacore's models.")
    models = parser.add_subparsers(dest="model", required=True)

    def add(name: str, about: str, data: str, steps: int, rate: float, held_out: float) -> argparse.ArgumentParser:
        model = models.add_parser(name, help=about, description=about)
        model.add_argument("dataset", help=f"a folder or archive {data}")
        model.add_argument("--out", type=Path, required=True, help="folder for weights, checkpoint and curves")
        model.add_argument("--resume", action="store_true", help="go on from the checkpoint in --out")
        model.add_argument("--steps", type=bounded(int, 1), default=steps, help="batches (default: %(default)s)")
        model.add_argument("--rate", type=bounded(float, 0), default=rate, help="peak learning rate")
        model.add_argument(
            "--held-out", type=bounded(float, 0, 1), default=held_out, help="share of groups kept for validation"
        )
        model.add_argument("--validations", type=bounded(int, 1), default=10, help="how often to validate")
        add_device_and_seed(model)
        return model

    add("evidence", "the part of `local` that learns from natives", "of natives", 25_000, 3e-3, 0.04)
    return parser


def _task(options: argparse.Namespace) -> "Task":
    from qacore.models.devices import pick_device
    from qacore.train.dataset import load_natives
    from qacore.train.evidence_task import EvidenceTask

    device = pick_device(options.device)
    natives, groups = load_natives(options.dataset)
    return EvidenceTask(natives, groups, held_out=options.held_out, rate=options.rate, seed=options.seed, device=device)


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = _parser().parse_args(arguments)

    def command() -> int:
        import torch

        from qacore.train.loop import Run, train

        settings = {name: value for name, value in vars(options).items() if name not in ("out", "resume", "device")}
        typed = shlex.join(["python", "-m", "qacore.train", *(word for word in arguments if word != "--resume")])
        run = Run(options.out, options.steps, options.validations, options.seed, options.resume, typed, settings)
        checkpoint = run.prepare()
        torch.manual_seed(options.seed)
        torch.set_flush_denormal(True)  # tiny gradients are very slow on CPUs
        print(f"best weights: {train(_task(options), run, checkpoint)}")
        return 0

    return exit_status(command)


if __name__ == "__main__":
    sys.exit(main())
