"""The ``qacore`` command. Each subcommand imports what it needs, so that ``--help`` is quick."""

import argparse
import gc
import sys
from pathlib import Path

from qacore import __version__, defaults
from qacore.arguments import add_device_and_seed, add_seed, bounded, exit_status
from qacore.errors import InputError, blaming


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "qacore", description="Rank predicted protein models, and see where each is wrong."
    )
    parser.add_argument("--version", action="version", version=f"qacore {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    score = commands.add_parser("score", help="estimate the quality of models, and rank them")
    score.set_defaults(run=_score)
    score.add_argument(
        "paths", nargs="+", metavar="PATH", help="a PDB or mmCIF file, or a folder or archive of them"
    )
    score.add_argument(
        "--native", type=Path, metavar="FILE", help="also give the true GDT_TS, TM-score and lDDT"
    )
    score.add_argument("--csv", type=Path, metavar="FILE", help="write a row for each model")
    score.add_argument("--residue-csv", type=Path, metavar="FILE", help="write a row for each residue")

    evaluate = commands.add_parser("evaluate", help="measure how well a network ranks labelled decoys")
    evaluate.set_defaults(run=_evaluate)
    evaluate.add_argument("dataset", metavar="DATASET", help="a folder or archive with one folder a target")
    evaluate.add_argument(
        "--peers", type=Path, metavar="FILE", help="other methods' scores, higher for better"
    )
    evaluate.add_argument(
        "--sets", nargs="+", metavar="SET", help="only these values of the labels' `set` column"
    )
    evaluate.add_argument(
        "--gradcam", action="store_true", help="3dcnn: also test Grad-CAM against true lDDT"
    )
    evaluate.add_argument("--out", type=Path, metavar="DIR", help="write tables and plots here")

    for command in (score, evaluate):
        command.add_argument(
            "--model", default=defaults.MODEL, help="local, 3dcnn or a weight file (default: %(default)s)"
        )
        command.add_argument(
            "--poses", type=bounded(int, 1, defaults.MAX_POSES), default=defaults.POSES, metavar="N",
            help="3dcnn: poses to average (default: %(default)s)",
        )  # fmt: skip
        add_device_and_seed(command)

    decoys = commands.add_parser(
        "decoys", help="make labelled decoys from natives, as a data set for training"
    )
    decoys.set_defaults(run=_decoys)
    decoys.add_argument("natives", nargs="+", metavar="NATIVE", help="a file, or a folder or archive of them")
    decoys.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    decoys.add_argument(
        "--count", type=bounded(int, 1), default=16, metavar="N", help="for each native (default: 16)"
    )
    decoys.add_argument(
        "--sample", type=bounded(int, 1), metavar="N", help="use only N of the natives, at random"
    )
    decoys.add_argument(
        "--kinds", nargs="+", metavar="KIND", help="kinds of decoy to make in turn (default: all)"
    )
    add_seed(decoys)
    return parser


def _score(options: argparse.Namespace) -> int:
    outputs = [path for path in (options.csv, options.residue_csv) if path]
    _check_outputs(outputs, [*options.paths, options.native, options.model])

    from qacore.batch import score_to_tables
    from qacore.report.tables import ranked_table
    from qacore.structure.io import as_structure

    with blaming("--native"):
        native = as_structure(options.native) if options.native else None
    settings = {name: getattr(options, name) for name in ("poses", "seed", "device")}
    rows = score_to_tables(
        options.paths, options.model, options.csv, options.residue_csv, native=native, **settings
    )
    if table := ranked_table(rows):
        print(table)
    failed = [row for row in rows if row.status == "error"]
    for row in failed:
        print(f"qacore: {row.path}{f', state {row.state}' * (row.state > 1)}: {row.message}", file=sys.stderr)
    return 1 if failed else 0


def _check_outputs(outputs: list[Path], inputs: list[str | Path | None]) -> None:
    """Refuse a table that would replace an input or any other structure, or that has nowhere to go."""
    from qacore.structure.sources import is_model

    taken = {Path(path).resolve() for path in inputs if path}
    for path in outputs:
        if path.resolve() in taken or (path.is_file() and is_model(path, path.read_bytes)):
            raise InputError(f"will not write a table over {path}: choose another name")
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(
                f"cannot write {path}: {'it is a folder' if path.is_dir() else 'no such folder'}"
            )
        taken.add(path.resolve())


def _evaluate(options: argparse.Namespace) -> int:
    from qacore import evaluation
    from qacore.models.loading import load_model
    from qacore.train.dataset import load_targets

    load_model(options.model, options.device)
    peers = evaluation.read_peers(options.peers) if options.peers else {}
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
        _check_outputs([options.out / name for name in ("targets.csv", "models.csv")], [options.peers])
    targets = load_targets(options.dataset)
    if options.sets:
        if unknown := set(options.sets) - {target.subset for target in targets}:
            raise InputError(f"the labels have no set called {', '.join(sorted(unknown))}")
        targets = [target for target in targets if target.subset in options.sets]
    settings = {
        "poses": options.poses,
        "seed": options.seed,
        "device": options.device,
        "per_residue": options.gradcam,
    }
    results = evaluation.evaluate(targets, options.model, peers, **settings)
    print(evaluation.summary(results))
    if options.out:
        evaluation.write_report(results, options.out, options.model, **settings)
    return 0


def _decoys(options: argparse.Namespace) -> int:
    from qacore.train.decoys.maker import write_decoy_set

    count = write_decoy_set(
        options.natives, options.out, options.count, options.seed, options.sample, options.kinds
    )
    print(f"wrote {count} decoys under {options.out}")
    return 0


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return exit_status(lambda: options.run(options))


def run() -> int:
    """`main` for a process of its own, which need not search torch's million objects for garbage."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status
