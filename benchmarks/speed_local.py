"""`qacore score` against `voronota-voromqa` on the same files and cores, and on a very large complex."""

import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from common import SAMPLES, fill, model_files, run_qacore, write_protein

FILES, PEER_FILES = 1000, 40


def main(options) -> None:
    """qacore's time includes its start-up. The peer runs one process a core, on the same mix of files."""
    run_qacore("score", SAMPLES)  # compiles the kernels if they are not cached
    seconds, peak = run_qacore("score", write_protein(10_000, options.scratch), "--device", "cpu")
    print(f"10,000 residues, with start-up: {seconds:.1f} s, peak {peak:.2f} GB")
    mix = model_files(options.models, PEER_FILES)
    seconds, _ = run_qacore("score", fill(options.scratch / "mix", mix, FILES), "--device", "cpu")
    print(f"qacore: {FILES / seconds:.1f} files a second")
    if not shutil.which("voronota-voromqa"):
        print("voronota-voromqa is not installed (Debian: voronota), so there is no ratio")
        return
    start = time.perf_counter()
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        commands = [["voronota-voromqa", "-i", path] for path in mix]
        list(pool.map(partial(subprocess.run, capture_output=True, check=True), commands))
    rate = PEER_FILES / (time.perf_counter() - start)
    print(f"voronota-voromqa: {rate:.2f} files a second; qacore is {FILES / seconds / rate:.0f}x")
