"""The examples in viewer_scripts/ and the manual. demo.pml is run in a window, by test_commands.py."""

import re
import shutil

import pytest
from helpers import BAD, GOOD, NATIVE, ROOT, SHARED
from matplotlib.image import imread
from pymol_helpers import pymol


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("densities", "at level 0.5"),
        ("gradcam_map", "qa_cam_decoy: gradcam"),
        ("helix_removal", "resi 152-166"),
    ],
)
def test_a_script_runs_and_draws_in_colour(tmp_path, script, printed):
    real = (SHARED / "5xco.pdb").exists()
    shutil.copy(SHARED / "5xco.pdb" if real else NATIVE, tmp_path / "5xco.pdb")  # so that nothing is fetched
    steps = (
        f"set fetch_path, {tmp_path}",
        f"@viewer_scripts/{script}.pml",
        f"png {tmp_path}/p.png, 300, 200, ray=1",
    )
    output = pymol(*steps, flags="-ckqy", cwd=ROOT)
    assert printed in output
    assert (imread(tmp_path / "p.png")[..., :3].std(axis=2) > 0.02).sum() > 100
    if real and script == "helix_removal":
        assert "whole, chain A: KRAS" in output


@pytest.mark.parametrize("page", ["README.md", "docs/inspector.md"])
def test_the_manuals_commands_run_as_printed(page):
    lines = re.findall(r"^\| `(qa_[^`]*)`", (ROOT / page).read_text(), re.M)
    assert len(lines) >= 3
    loads = [f"load {path}, model_{number}" for number, path in enumerate((GOOD, BAD, NATIVE))]
    output = pymol("import qa_pymol", *loads, *lines, flags="-ckqy", cwd=ROOT)
    assert "01_close.pdb" in output
    assert "Error" not in output
