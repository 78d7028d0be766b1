"""Every speed benchmark, or the named ones. Run it on an idle machine."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

import torch
from common import SAMPLES

PARTS = ("features", "files", "local", "3dcnn", "voxelizer", "capsules", "inspector")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument(
        "--models", type=Path, default=SAMPLES, help="a folder of real models (default: the samples)"
    )
    parser.add_argument("--device", default="cpu", help="for the part 3dcnn")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part {min(unknown)}")
    sys.stdout.reconfigure(line_buffering=True)
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
    for part in options.parts or PARTS:
        print(f"\n== {part}")
        with tempfile.TemporaryDirectory() as scratch:
            options.scratch = Path(scratch)
            importlib.import_module(f"speed_{part}").main(options)
