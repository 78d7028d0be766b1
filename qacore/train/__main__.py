"""``python -m qacore.train``."""

import argparse
import shlex
import sys
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qacore.arguments import add_device_and_seed, bounded, exit_status
from qacore.errors import InputError
from qacore.models.capsules.design import PRESETS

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
        model.add_argument("--steps", type=bounded(int, 1), default=steps, help="(default: %(default)s)")
        model.add_argument("--rate", type=bounded(float, 0), default=rate, help="peak learning rate")
        model.add_argument(
            "--held-out",
            type=bounded(float, 0, 1),
            default=held_out,
            help="share of groups kept for validation",
        )
        model.add_argument("--validations", type=bounded(int, 1), default=10, help="how often to validate")
        model.add_argument(
            "--batches",
            type=bounded(int, 1),
            help="batches averaged in a step (default: one for each process)",
        )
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
    _add_capsnet_options(
        add(
            "capsnet",
            "a capsule classifier",
            "with one folder a class or labels.csv, or a table",
            2000,
            None,
            0.15,
        )
    )
    return parser


def _add_capsnet_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--label",
        default="label",
        type=str.lower,
        metavar="COLUMN",
        help="the table's column (default: label)",
    )
    add("--blank-is-unknown", action="store_true", help="rows with no label are `unknown` (default: skipped)")
    add(
        "--unknown", metavar="DATASET", action="append", default=[], help="more chains of none of the classes"
    )
    add("--preset", choices=PRESETS, default="full", help="the others are the paper's (default: full)")
    add("--baseline", action="store_true", help="a plain CNN with the preset's convolutions")
    add(
        "--frame", choices=["auto", "reference", "axes"],
        help="superpose on a training chain, use principal axes, or choose by whether the chains share a fold "
        "(default: auto, and axes for the paper's presets)",
    )  # fmt: skip
    add(
        "--augment",
        action=argparse.BooleanOptionalAction,
        help="default: on, and off for the paper's presets",
    )
    add("--by-sequence", action="store_true", help="the class lies in the sequence, not in the conformation")
    add("--batch", type=bounded(int, 1), help="chains a step (default: 16, and 1 for the paper's presets)")
    add(
        "--skip-fold", type=bounded(int, 1, 5), metavar="K", help="leave out fold K of 5, to test on it later"
    )


def _capsnet_task(options: argparse.Namespace, common: dict[str, Any]) -> "Task":
    from qacore.train.capsnet_task import CapsuleTask
    from qacore.train.classes import folds, load_examples

    examples = load_examples(options.dataset, options.label, options.blank_is_unknown)
    ours = options.preset == "full"
    return CapsuleTask(
        list(compress(examples, folds(examples) != options.skip_fold)),
        [load_examples(path, None) for path in options.unknown],
        replace(PRESETS[options.preset], capsules=not options.baseline),
        frame=options.frame or ("auto" if ours else "axes"),
        augment=ours if options.augment is None else options.augment,
        by_sequence=options.by_sequence,
        batch=options.batch or (16 if ours else 1),
        held_out=options.held_out,
        **common,
    )


def _task(options: argparse.Namespace) -> "Task":
    from qacore.models.devices import pick_device
    from qacore.models.weights import read_weights
    from qacore.train.cnn3d_task import PaperTask, ThinDataTask
    from qacore.train.dataset import Split, load_natives
    from qacore.train.evidence_task import EvidenceTask
    from qacore.train.local_task import LocalTask

    common = {"rate": options.rate, "seed": options.seed, "device": pick_device(options.device)}
    if options.model == "capsnet":
        return _capsnet_task(options, common)
    if options.model == "evidence":
        return EvidenceTask(*load_natives(options.dataset), held_out=options.held_out, **common)
    kinds = ("local", "evidence") if options.model == "local" else ("3dcnn",)
    start = read_weights(options.start, *kinds) if options.start else None
    split = Split.load(options.dataset, options.extra, options.held_out)
    if start and options.model == "local":
        return LocalTask(split, start, rate=options.rate, device=common["device"])
    return (PaperTask if options.recipe == "paper" else ThinDataTask)(split, start, **common)


def _train(options: argparse.Namespace, arguments: list[str]) -> int:
    import torch

    from qacore import distributed
    from qacore.train.loop import Run, train

    with distributed.joined():
        typed = ["python", "-m", "qacore.train", *(word for word in arguments if word != "--resume")]
        if options.batches is None:
            options.batches = distributed.size()
            typed += ["--batches", str(options.batches)] * (options.batches > 1)
        if options.batches < distributed.size():
            raise InputError(f"--batches must be at least the number of processes, {distributed.size()}")
        settings = {
            name: value for name, value in vars(options).items() if name not in ("out", "resume", "device")
        }
        counts = (options.steps, options.validations, options.batches)
        run = Run(options.out, *counts, options.seed, options.resume, shlex.join(typed), settings)
        checkpoint = run.prepare()
        torch.manual_seed(options.seed)
        torch.set_flush_denormal(True)  # tiny gradients are very slow on CPUs
        best = train(_task(options), run, checkpoint)
        if distributed.rank() == 0:
            print(f"best weights: {best}")
    return 0


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = _parser().parse_args(arguments)
    return exit_status(lambda: _train(options, arguments))


if __name__ == "__main__":
    sys.exit(main())
