"""The real panel under a virtual display, and colouring a very large object."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from common import fill, median_seconds, model_files, write_protein
from pymol import cmd
from qa_pymol.painting import paint, restore
from qa_pymol.selection import selected_models

from qacore.report.colours import DEFAULT


def main(options) -> None:
    cmd.delete("all")
    cmd.load(write_protein(13_100, options.scratch), "large")
    [model] = selected_models("large", 1, cmd)
    values = np.random.default_rng(0).random(len(model.atoms))
    times = median_seconds(
        lambda: paint("large", model.atoms, values, DEFAULT, "all", False, cmd), lambda: restore("all", cmd)
    )
    print("{:,} atoms: colouring {:.2f} s, restoring {:.2f} s".format(len(values), *times))
    if not shutil.which("xvfb-run"):
        print("xvfb-run is not installed, so the panel is not timed")
        return
    models = model_files(options.models, 150)
    for name, count in (("cold", 150), ("warm", 150), ("many", 3000)):
        fill(options.scratch / name, models, count)
    command = ["xvfb-run", "-a", "-s", "-screen 0 1600x900x24", sys.executable, "-m", "pymol", "-qk"]
    environment = {**os.environ, "QT_API": "pyside6", "QT_QPA_PLATFORM": "xcb"}
    script = Path(__file__).resolve().with_name("time_panel.py")
    subprocess.run(
        [*command, script], cwd=options.scratch, env=environment, stdout=subprocess.DEVNULL, check=True
    )
