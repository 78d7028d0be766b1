"""Seconds for each feature at each size: in a warm Python, in a warm PyMOL, and as a command with its start-up."""

import subprocess
import sys
import time
from functools import partial

import qa_pymol
from common import median_seconds, run_qacore, write_protein
from pymol import cmd

import qacore
from qacore.report.tables import aligned

SIZES = (60, 150, 500, 5000)
POSES = 12


def seconds(work, runs=2) -> float:
    """The quickest of some runs, or of one that is slow."""
    times = []
    while len(times) < runs and sum(times) < 3:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def features(path, out):
    """For each: the Python call, the PyMOL call and the command's arguments. Python and the command read the file."""
    cnn = ["--model", "3dcnn", "--poses", POSES]
    return {
        "local": (partial(qacore.score, path), qa_pymol.qa_score, ["score"]),
        "local, with a native": (
            partial(qacore.score, path, native=path),
            partial(qa_pymol.qa_score, reference=str(path)),
            ["score", "--native", path],
        ),
        f"3dcnn, {POSES} poses": (partial(qacore.score, path, "3dcnn", poses=POSES), None, ["score", *cnn]),
        f"Grad-CAM, {POSES} poses": (
            partial(qacore.gradcam, path, poses=POSES),
            partial(qa_pymol.qa_gradcam, poses=POSES),
            ["score", *cnn, "--residue-csv", out / "r.csv"],
        ),
        "densities": (partial(qacore.voxelize, path), qa_pymol.qa_density, None),
        "classify": (partial(qacore.classify, path), qa_pymol.qa_classify, ["classify"]),
        "sensitivity": (partial(qacore.sensitivity, path), qa_pymol.qa_sensitivity, None),
        "annotate and report": (
            None,
            None,
            ["score", "--annotate", out / "notes", "--report", out / "r.html"],
        ),
    }


def main(options) -> None:
    paths, table = [write_protein(size, options.scratch) for size in SIZES], {}
    for python, *_ in features(paths[0], options.scratch).values():
        (python or list)()  # loads the networks, and compiles the kernels
    for path in paths:
        cmd.delete("all")
        cmd.load(path)
        for name, (python, viewer, command) in features(path, options.scratch).items():
            line = command and partial(run_qacore, command[0], path, *command[1:])
            for interface, work in (("Python", python), ("PyMOL", viewer), ("command", line)):
                if work:
                    table.setdefault((name, interface), []).append(seconds(work))
            qa_pymol.qa_restore()
    print(
        aligned(
            [["feature", "interface", *map(str, SIZES)], *([*key, *times] for key, times in table.items())]
        )
    )

    starts = (["-m", "qacore", "--help"], ["-c", "import torch"], ["-m", "qacore", "score", paths[1]])
    runs = [
        partial(subprocess.run, [sys.executable, *start], check=True, capture_output=True) for start in starts
    ]
    print(
        "--help {:.2f} s; import torch {:.2f} s; a cold score {:.2f} s".format(
            *median_seconds(*runs, repeats=7)
        )
    )
