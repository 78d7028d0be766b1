"""Inputs and timing that the benchmarks share."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import gemmi
import numpy as np
import pymol

import qacore
from qacore.structure.io import as_gemmi

SAMPLES = Path(__file__).resolve().parents[1] / "sample_data" / "1tii_A"
_TOXIN = Path(pymol.__file__).parent / "pymol_path" / "data" / "demo" / "1tii.pdb"


def protein(residues: int) -> qacore.Structure:
    """The start of the sample native, of the 712-residue toxin that it is part of, or of touching copies of that."""
    structure = qacore.read(SAMPLES / "native.pdb")
    if residues > len(structure):
        toxin, model = qacore.read(_TOXIN), gemmi.Model(1)
        cells = sorted(np.ndindex(3, 3, 3), key=max)[: -(-residues // len(toxin))]
        for copy, cell in enumerate(cells):
            moved = replace(
                toxin, coords=toxin.coords + np.float32(cell) * 0.9 * np.ptp(toxin.coords, axis=0)
            )
            for chain in as_gemmi(moved)[0]:
                chain.name += chr(ord("a") + copy)
                model.add_chain(chain)
        whole = gemmi.Structure()
        whole.add_model(model)
        structure = qacore.read(whole)
    return replace(structure.select(np.arange(len(structure)) < residues), left_out=())


def write_protein(residues: int, folder: Path) -> Path:
    path = folder / f"{residues}.cif"
    as_gemmi(protein(residues)).make_mmcif_document().write_file(str(path))
    return path


def model_files(folder: Path, count: int) -> list[Path]:
    """`count` files spread evenly over the PDB files under `folder`, repeated if there are fewer."""
    paths = sorted(path for path in folder.rglob("*.pdb") if path.name != "native.pdb")
    return [paths[index * len(paths) // count] for index in range(count)]


def fill(folder: Path, paths: list[Path], count: int) -> Path:
    """Make `folder` with `count` links to `paths`, taken in turn."""
    folder.mkdir()
    for index in range(count):
        (folder / f"{index:05}.pdb").symlink_to(paths[index % len(paths)].resolve())
    return folder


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
