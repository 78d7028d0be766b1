"""The ``qacore`` command. Each subcommand imports what it needs, so that ``--help`` is quick."""

import argparse
import gc
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qacore import __version__, defaults
from qacore.arguments import add_device, add_device_and_seed, add_seed, bounded, exit_status
from qacore.errors import InputError, blaming


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "qacore", description="Rank predicted protein models, and see where each is wrong."
    )
    parser.add_argument("--version", action="version", version=f"qacore {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    score = commands.add_parser("score", help="estimate the quality of models, and rank them")
    score.set_defaults(run=_score)
    classify = commands.add_parser("classify", help="give the class of each chain")
    classify.set_defaults(run=_classify)
    for command in (score, classify):
        command.add_argument(
            "paths", nargs="+", metavar="PATH", help="a PDB or mmCIF file, or a folder or archive of them"
        )
    score.add_argument(
        "--native", type=Path, metavar="FILE", help="also give the true GDT_TS, TM-score and lDDT"
    )
    score.add_argument("--csv", type=Path, metavar="FILE", help="write a row for each model")
    score.add_argument("--residue-csv", type=Path, metavar="FILE", help="write a row for each residue")
    score.add_argument(
        "--annotate",
        type=Path,
        metavar="DIR",
        help="write copies with the values as B-factors, and scripts to show them",
    )
    score.add_argument(
        "--report", type=Path, metavar="FILE.html", help="write a page with the ranking and plots"
    )
    score.add_argument(
        "--palette", choices=defaults.PALETTES, default="default", help="for --annotate and --report"
    )
    score.add_argument("--resume", action="store_true", help="go on with a batch that was stopped")

    classify.add_argument(
        "--model",
        default=defaults.CLASSIFIER,
        help="ras-isoform, ras-family or a weight file (default: %(default)s)",
    )
    classify.add_argument("--csv", type=Path, metavar="FILE", help="write a row for each chain")
    add_device(classify)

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

    plugin = commands.add_parser("plugin", help="add the commands to PyMOL, or take them out")
    plugin.set_defaults(run=_plugin)
    plugin.add_argument(
        "action",
        choices=["install", "uninstall", "zip"],
        help="zip writes qa_pymol.zip for the Plugin Manager",
    )

    samples = commands.add_parser("samples", help="print the folder of the sample models")
    samples.set_defaults(run=_samples)
    return parser


def _score(options: argparse.Namespace) -> int:
    from qacore.batch.outputs import Outputs

    outputs = Outputs(options.csv, options.residue_csv, options.report, options.annotate)
    if options.resume and not outputs.journal:
        raise InputError("--resume needs the output files of the batch that was stopped, such as its --csv")
    outputs.prepare([*options.paths, options.native, options.model])

    from qacore import distributed
    from qacore.batch.scoring import score_files
    from qacore.report.colours import quality_scale
    from qacore.report.tables import ranked_table
    from qacore.structure.io import as_structure

    with blaming("--native"):
        native = as_structure(options.native) if options.native else None
    settings = {name: getattr(options, name) for name in ("poses", "seed", "device", "resume")}
    with distributed.joined():
        rows = score_files(
            options.paths, options.model, outputs, quality_scale(options.palette), native=native, **settings
        )
    return _print(ranked_table(rows), rows)


def _classify(options: argparse.Namespace) -> int:
    from qacore.batch.outputs import check_files

    check_files([options.csv] if options.csv else [], [*options.paths, options.model])

    from qacore.batch.classifying import classify_files
    from qacore.report.class_tables import class_table

    rows = classify_files(options.paths, options.model, options.csv, options.device)
    done = [row for row in rows if row.status != "error"]
    return _print(class_table(done) if done else "", rows)


def _print(table: str, rows: Sequence[Any]) -> int:
    """Print the table and the errors, and return the exit status."""
    if table:
        print(table.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))
    failed = [row for row in rows if row.status == "error"]
    for row in failed:
        print(f"qacore: {row.path}{f', state {row.state}' * (row.state > 1)}: {row.message}", file=sys.stderr)
    return 1 if failed else 0


def _evaluate(options: argparse.Namespace) -> int:
    from qacore import evaluation
    from qacore.batch.outputs import check_files
    from qacore.models.loading import load_model
    from qacore.train.dataset import load_targets

    load_model(options.model, options.device)
    peers = evaluation.read_peers(options.peers) if options.peers else {}
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
        check_files([options.out / name for name in ("targets.csv", "models.csv")], [options.peers])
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


def _plugin(options: argparse.Namespace) -> int:
    from qacore.viewing import installing

    print(
        {"install": installing.install, "uninstall": installing.uninstall, "zip": installing.pack}[
            options.action
        ]()
    )
    return 0


def _samples(options: argparse.Namespace) -> int:
    from qacore import samples

    print(Path(samples.__file__).parent / "1tii_A")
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
