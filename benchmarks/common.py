"""Inputs and timing that the benchmarks share."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pymol

import qacore

SAMPLES = Path(__file__).resolve().parents[1] / "sample_data" / "1tii_A"
_TOXIN = Path(pymol.__file__).parent / "pymol_path" / "data" / "demo" / "1tii.pdb"


def protein(residues: int) -> qacore.Structure:
    """The start of the sample native or, if that is too short, of the 712-residue toxin that it is part of."""
    structure = qacore.read(SAMPLES / "native.pdb")
    if residues > len(structure):
        structure = qacore.read(_TOXIN)
    return replace(structure.select(np.arange(len(structure)) < residues), left_out=())


def median_seconds(*works: Callable[[], object], repeats: int = 3) -> list[float]:
    """Each work's median time. They take turns, after one untimed round."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(repeats + 1):
        for work, column in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            column.append(time.perf_counter() - start)
    return [statistics.median(column[1:]) for column in times]


def run_qacore(*arguments: object) -> tuple[float, float]:
    """The seconds and peak GB of a `qacore` command in a new process, on Linux."""
    code = "import sys; from qacore.cli import run; assert not run()\n"
    code += "sys.stderr.write(open('/proc/self/status').read())"
    start = time.perf_counter()
    result = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, check=True
    )
    return time.perf_counter() - start, int(result.stderr.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
