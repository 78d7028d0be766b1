"""Seconds and memory as the number of files grows, for models of 150 residues."""

from functools import partial

import qa_pymol
from common import fill, protein, run_qacore
from pymol import cmd
from speed_features import POSES, seconds

import qacore
from qacore.report.tables import aligned
from qacore.structure.io import pdb_text

FEATURES = {
    "local": (qacore.score, qa_pymol.qa_score, ["score"]),
    f"3dcnn, {POSES} poses": (
        partial(qacore.score, model="3dcnn", poses=POSES),
        partial(qa_pymol.qa_gradcam, poses=POSES),
        ["score", "--model", "3dcnn", "--poses", POSES],
    ),
    "classify": (qacore.classify, qa_pymol.qa_classify, ["classify"]),
}


def main(options) -> None:
    model = options.scratch / "model.pdb"
    model.write_text(pdb_text(protein(150)))
    rows = [["feature", "files", "Python loop", "PyMOL", "command", "its peak GB"]]
    for count in (1, 100, 10_000):
        folder = fill(options.scratch / str(count), [model], count)
        paths = sorted(folder.iterdir())
        cmd.delete("all")
        for path in paths if count <= 100 else ():
            cmd.load(path)
        for name, (python, viewer, command) in FEATURES.items():
            if count <= 100 or name == "local":
                python(model)
                # Nobody loads 10,000 objects, so PyMOL takes that many through the inspector.
                viewer = viewer if count <= 100 else partial(qa_pymol.qa_inspect, folder)
                times = seconds(partial(list, map(python, paths)), 1), seconds(viewer)
                rows.append([name, count, *times, *run_qacore(*command, folder)])
                qa_pymol.qa_restore()
    print(aligned(rows))
