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

    def add(
        name: str, about: str, data: str, steps: int, rate: float | None, held_out: float
    ) -> argparse.ArgumentParser:
        model = models.add_parser(name, help=about, description=about)
        model.add_argument("dataset", help=f"a folder or archive {data}")
        model.add_argument(
            "--out", type=Path, required=True, help="folder for weights, checkpoint and curves"
        )
        model.add_argument("--resume", action="store_true", help="go on from the checkpoint in --out")
        model.add_argument(
            "--steps", type=bounded(int, 1), default=steps, help="batches (default: %(default)s)"
        )
        model.add_argument("--rate", type=bounded(float, 0), default=rate, help="peak learning rate")
        model.add_argument(
            "--held-out",
            type=bounded(float, 0, 1),
            default=held_out,
            help="share of groups kept for validation",
        )
        model.add_argument("--validations", type=bounded(int, 1), default=10, help="how often to validate")
        add_device_and_seed(model)
        return model

    add("evidence", "the part of `local` that learns from natives", "of natives", 22_000, 3e-3, 0.04)
    cnn = add("3dcnn", "the 3D convolutional network", "with one folder a target", 9000, None, 0.15)
    cnn.add_argument(
        "--recipe", choices=["thin", "paper"], default="thin", help="default: thin, for little data"
    )
    cnn.add_argument(
        "--start", metavar="WEIGHTS", help="`3dcnn` or a file to fine-tune (default: random weights)"
    )
    local = add("local", "the per-residue model", "with one folder a target", 1500, None, 0.15)
    local.add_argument(
        "--start",
        metavar="WEIGHTS",
        default="local",
        help="weights to fine-tune (default: the shipped ones), or "
        "the result of `evidence` training, to fit a new head on it",
    )
    for model in (cnn, local):
        model.add_argument(
            "--extra",
            metavar="DATASET",
            action="append",
            default=[],
            help="more targets, never used for validation",
        )
    return parser


def _task(options: argparse.Namespace) -> "Task":
    from qacore.models.devices import pick_device
    from qacore.models.weights import read_weights
    from qacore.train.cnn3d_task import PaperTask, ThinDataTask
    from qacore.train.dataset import Split, load_natives
    from qacore.train.evidence_task import EvidenceTask
    from qacore.train.local_task import LocalTask

    common = {"rate": options.rate, "seed": options.seed, "device": pick_device(options.device)}
    if options.model == "evidence":
        return EvidenceTask(*load_natives(options.dataset), held_out=options.held_out, **common)
    kinds = ("local", "evidence") if options.model == "local" else ("3dcnn",)
    start = read_weights(options.start, *kinds) if options.start else None
    split = Split.load(options.dataset, options.extra, options.held_out)
    if start and options.model == "local":
        return LocalTask(split, start, rate=options.rate, device=common["device"])
    return (PaperTask if options.recipe == "paper" else ThinDataTask)(split, start, **common)


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = _parser().parse_args(arguments)

    def command() -> int:
        import torch

        from qacore.train.loop import Run, train

        settings = {
            name: value for name, value in vars(options).items() if name not in ("out", "resume", "device")
        }
        typed = shlex.join(
            ["python", "-m", "qacore.train", *(word for word in arguments if word != "--resume")]
        )
        run = Run(
            options.out, options.steps, options.validations, options.seed, options.resume, typed, settings
        )
        checkpoint = run.prepare()
        torch.manual_seed(options.seed)
        torch.set_flush_denormal(True)  # tiny gradients are very slow on CPUs
        print(f"best weights: {train(_task(options), run, checkpoint)}")
        return 0

    return exit_status(command)


if __name__ == "__main__":
    sys.exit(main())
