"""The inspector from PyMOL's command line, and its real panel under a virtual display."""

import csv
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import qa_pymol
from helpers import BAD, GOOD, NATIVE, ROOT, SAMPLES, atom_lines, moved, odd_lines
from pymol import cmd
from pymol_helpers import atoms, colours, snapshot

import qacore
from qacore.report.colours import DEFAULT, UNSCORED, as_rgb
from qacore.structure.io import as_gemmi

pytestmark = pytest.mark.usefixtures("two_models")


def test_stepping_shows_each_model_in_one_view_and_restore_brings_all_back(capsys):
    cmd.disable("bad")
    before = snapshot()
    inspection = qa_pymol.qa_inspect(str(SAMPLES), quiet=0)
    ranked = sorted(SAMPLES.glob("*.pdb"), key=lambda path: -qacore.score(path).quality)
    assert "gdt_ts" in capsys.readouterr().out
    view = cmd.get_view()
    assert [inspection.view.item.name, *(qa_pymol.qa_next() for _ in range(9))] == [
        p.name for p in [*ranked, ranked[-1]]
    ]
    assert qa_pymol.qa_previous(2) == ranked[-3].name
    np.testing.assert_allclose(
        colours("qa_model and name CA"), DEFAULT.rgb(qacore.score(ranked[-3]).residue_quality), atol=0.06
    )
    assert cmd.get_view() == pytest.approx(view, abs=1e-4)
    assert cmd.get_names("objects", enabled_only=1) == ["qa_poor_to_good", "qa_model"]
    qa_pymol.qa_show("01_close", by="true", beside="1", palette="alphafold")
    assert cmd.get_setting_int("grid_mode") == 1
    assert [result.name for result in qa_pymol.qa_score()] == ["good", "bad"]
    qa_pymol.qa_restore()
    assert snapshot() == before
    with pytest.raises(qacore.InputError, match="not open"):
        qa_pymol.qa_next()


def test_models_are_superposed_and_every_colouring_is_the_apis(tmp_path, native):
    plddt = np.linspace(30, 95, 186)[native.residue]
    as_gemmi(moved(native, 3), plddt).make_mmcif_document().write_file(str(tmp_path / "a.cif"))
    (tmp_path / 'b; "c".pdb').write_text("\n".join(odd_lines(atom_lines(BAD))))
    inspection = qa_pymol.qa_inspect(str(tmp_path), reference=str(NATIVE))
    np.testing.assert_allclose(
        cmd.get_coords("qa_model and name CA"), native.coords[native.slot == 1], atol=0.01
    )
    qa_pymol.qa_show(by="plddt")
    np.testing.assert_allclose(
        colours("qa_model and name CA"), DEFAULT.rgb(np.linspace(0.3, 0.95, 186)), atol=0.06
    )
    qa_pymol.qa_show('b; "c".pdb')
    assert "holds no pLDDT" in inspection.summary()
    np.testing.assert_allclose(np.unique(colours("qa_model"), axis=0), [as_rgb(UNSCORED)], atol=0.01)
    cam = qacore.gradcam(BAD, poses=12)
    expected = {
        "true": qacore.compare(BAD, NATIVE).residue_lddt,
        "gradcam": cam.atom_quality[cam.structure.slot == 1],
    }
    for by, values in expected.items():
        qa_pymol.qa_show(by=by)
        np.testing.assert_allclose(colours("qa_model and name CA"), DEFAULT.rgb(values), atol=0.06)
    qa_pymol.qa_show(by="sensitivity")
    assert "ras-isoform says unknown" in inspection.summary()
    inspection.stage.pick(slice(1, 3))
    assert atoms("resi", "qa_picked and name CA") == ["-8", "-8A"]
    assert inspection.stage.picked() == [1, 2]


def test_loaded_states_are_rows_and_exports_hold_them(tmp_path):
    cmd.load(BAD, "good")
    inspection = qa_pymol.qa_inspect("good")
    assert [item.name for item in inspection.order()] == ["good, state 1", "good, state 2"]
    for suffix in ("csv", "png", "pse"):
        inspection.export(tmp_path / f"out.{suffix}")
    with (tmp_path / "out.csv").open() as file:
        rows = [(row["state"], float(row["quality"])) for row in csv.DictReader(file)]
    assert rows == [(str(n), round(qacore.score(path).quality, 4)) for n, path in enumerate((GOOD, BAD), 1)]
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    qa_pymol.qa_restore()
    cmd.load(str(tmp_path / "out.pse"))
    assert "qa_model" in cmd.get_names()
    qa_pymol.qa_restore()
    assert cmd.get_names("all", enabled_only=1) == cmd.get_names("all") == ["good", "bad"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": "no/such folder"}, "folder"),
        ({"source": "resi 999"}, "no atoms"),
        ({"model": "x"}, "unknown model"),
    ],
)
def test_mistakes_are_named(options, cause):
    before = snapshot()
    with pytest.raises(qacore.InputError, match=cause):
        qa_pymol.qa_inspect(**options)
    assert snapshot() == before


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="there is no virtual display")
def test_the_panel(tmp_path):
    script = ROOT / "tests" / "plugin" / "drive_panel.py"
    command = ["xvfb-run", "-a", "-s", "-screen 0 1600x900x24", sys.executable, "-m", "pymol", "-qk", script]
    environment = {
        **os.environ,
        "QT_API": "pyside6",
        "PYTHONPATH": str(ROOT / "tests"),
        "QT_QPA_PLATFORM": "xcb",
    }
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=400, env=environment, cwd=tmp_path
    )
    assert "Traceback" not in result.stdout + result.stderr
    assert result.stderr.count("passed:") == 5
