"""The examples in viewer_scripts/. demo.pml is run in a window, by test_commands.py."""

import shutil

import pytest
from helpers import NATIVE, ROOT, SHARED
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
