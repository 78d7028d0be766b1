"""Paths and small builders that the tests share."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from qacore.structure.geometry import quaternion_matrices

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "sample_data" / "1tii_A"
NATIVE = SAMPLES / "native.pdb"
GOOD, BAD = SAMPLES / "01_close.pdb", SAMPLES / "05_threaded.pdb"
SHARED = ROOT.parent / "shared" / "data"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data is not beside the checkout")
ACCELERATORS = [
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")),
    pytest.param(
        "mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS device")
    ),
]


def part(structure, start, stop):
    rows = np.arange(len(structure))
    return structure.select((rows >= start) & (rows < stop))


def moved(structure, seed, shift=40.0):
    """A random rigid motion, rounded as a PDB file would."""
    rng = np.random.default_rng(seed)
    coords = structure.coords @ quaternion_matrices(rng.normal(size=(1, 4)))[0] + rng.normal(0, shift, 3)
    return replace(structure, coords=coords.round(3).astype(np.float32))


def joined(*chains):
    """One structure of several, with chains named A, B, ..."""
    starts = np.cumsum([0, *map(len, chains)])
    fields = ("coords", "slot", "kind", "number", "insertion", "name")
    return replace(
        chains[0],
        residue=np.concatenate([chain.residue + start for chain, start in zip(chains, starts, strict=False)]),
        chain=np.repeat([chr(65 + index) for index in range(len(chains))], np.diff(starts)),
        source_index=np.arange(sum(len(chain.coords) for chain in chains)),
        **{field: np.concatenate([getattr(chain, field) for chain in chains]) for field in fields},
    )


def atom_lines(path=NATIVE):
    return [line for line in path.read_text().splitlines() if line.startswith("ATOM")]


def relative_error(value, truth):
    return float((value.double() - truth.double()).norm() / truth.double().norm())


def odd_lines(lines):
    """With a blank chain, numbers that start below zero, insertion codes, and a water."""
    numbered = [f"{x[:21]} {int(x[22:26]) // 2 - 9:4}{' A'[int(x[22:26]) % 2]}{x[27:]}" for x in lines]
    return [*numbered, "HETATM 9000  O   HOH W 900      10.000  10.000  10.000  1.00  0.00           O"]


def torchrun(module, *arguments):
    """Two processes on this machine's loopback."""
    launch = [
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        "2",
    ]
    command = [sys.executable, *launch, "-m", module, *map(str, arguments)]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    return subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)
