"""`qacore score` against `voronota-voromqa` on the same files and cores, and on a very large complex.

python benchmarks/speed_local.py [FOLDER OF PDB FILES]
"""

import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import gemmi
import numpy as np
import torch
from common import SAMPLES, protein, run_qacore

from qacore.structure.io import pdb_text

FILES, PEER_FILES = 1000, 40


def throughput(paths: list[Path], scratch: Path) -> None:
    """qacore's time includes its start-up. The peer runs one process a core, on the same mix of files."""
    mix = [paths[index * len(paths) // PEER_FILES] for index in range(PEER_FILES)]
    for index in range(FILES):
        shutil.copy(mix[index % PEER_FILES], scratch / f"{index}.pdb")
    seconds, peak = run_qacore("score", scratch, "--device", "cpu")
    print(f"qacore: {FILES / seconds:.1f} files a second, peak {peak:.2f} GB over {FILES} files")
    if not shutil.which("voronota-voromqa"):
        print("voronota-voromqa is not installed (Debian: voronota), so there is no ratio")
        return
    start = time.perf_counter()
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(
            pool.map(
                lambda path: subprocess.run(
                    ["voronota-voromqa", "-i", path], capture_output=True, check=True
                ),
                mix,
            )
        )
    rate = PEER_FILES / (time.perf_counter() - start)
    print(f"voronota-voromqa: {rate:.2f} files a second; qacore is {FILES / seconds / rate:.0f}x")


def large_complex(path: Path) -> None:
    """Twenty touching copies of a 500-residue assembly."""
    unit, model = protein(500), gemmi.Model(1)
    for copy, cell in enumerate(np.ndindex(2, 2, 5)):
        moved = replace(unit, coords=unit.coords + np.float32(cell) * 0.9 * np.ptp(unit.coords, axis=0))
        for chain in gemmi.read_pdb_string(pdb_text(moved))[0]:
            chain.name += chr(ord("a") + copy)
            model.add_chain(chain)
    structure = gemmi.Structure()
    structure.add_model(model)
    structure.write_pdb(str(path))
    print(
        "10,000 residues, with start-up: {:.1f} s, peak {:.2f} GB".format(
            *run_qacore("score", path, "--device", "cpu")
        )
    )


if __name__ == "__main__":
    run_qacore("score", SAMPLES)  # compiles the kernels if they are not cached
    print(
        f"one file, with start-up: {run_qacore('score', SAMPLES / 'native.pdb', '--device', 'cpu')[0]:.1f} s"
    )
    with tempfile.TemporaryDirectory() as folder:
        throughput(sorted(Path(sys.argv[1] if sys.argv[1:] else SAMPLES).rglob("*.pdb")), Path(folder))
        large_complex(Path(folder, "complex.pdb"))
