"""The commands, in real PyMOL."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import qa_pymol
from helpers import BAD, GOOD, NATIVE, ROOT, SHARED, atom_lines, needs_shared, odd_lines
from matplotlib.image import imread
from pymol import cmd
from pymol_helpers import atoms, colours, pymol, snapshot

import qacore
from qacore.cli import main
from qacore.errors import attempt
from qacore.report.colours import DEFAULT, PALETTES, UNSCORED, as_rgb

pytestmark = pytest.mark.usefixtures("two_models")


def test_qa_score_ranks_colours_and_leaves_b_factors(capsys):
    before = atoms("b")
    best, worst = qa_pymol.qa_score(quiet=0)
    assert (best.name, worst.name) == ("good", "bad")
    assert best.quality == pytest.approx(qacore.score(GOOD).quality, abs=1e-5)
    for result in (best, worst):
        np.testing.assert_allclose(
            colours(f"{result.name} and name CA"), DEFAULT.rgb(result.residue_quality), atol=0.06
        )
    assert atoms("b") == before
    assert "qa_poor_to_good" in cmd.get_names()
    assert f"1    {best.quality:.3f}" in capsys.readouterr().out


def test_qa_gradcam_colours_each_atom_as_the_api_says():
    (result,) = qa_pymol.qa_gradcam("bad", poses=2)
    expected = qacore.score(BAD, "3dcnn", poses=2, per_residue=True)
    assert result.raw == pytest.approx(expected.raw, abs=1e-4)
    wanted = DEFAULT.rgb(expected.atom_quality[expected.structure.slot == 1])
    np.testing.assert_allclose(colours("bad and name CA"), wanted, atol=0.06)


def test_qa_restore_undoes_any_number_of_commands(capfd):
    before = snapshot()
    qa_pymol.qa_score()
    qa_pymol.qa_gradcam("good and resi 1-60", poses=1)
    assert snapshot() != before
    qa_pymol.qa_restore("bad")
    assert "qa_poor_to_good" in cmd.get_names()
    qa_pymol.qa_restore()
    assert snapshot() == before
    assert capfd.readouterr().out == ""


def test_colours_come_back_after_renaming_editing_and_reopening(tmp_path):
    before = atoms("color", "good and resi 30-")
    qa_pymol.qa_score("good")
    cmd.set_name("good", "renamed")
    cmd.remove("renamed and not resi 30-")
    cmd.save(str(tmp_path / "s.pse"))
    cmd.reinitialize()
    cmd.load(str(tmp_path / "s.pse"))
    qa_pymol.qa_restore()
    assert atoms("color", "renamed") == before


def test_a_colour_given_after_scoring_is_the_users():
    qa_pymol.qa_score("good")
    cmd.color("pink", "good and resi 5")
    qa_pymol.qa_score("good")
    cmd.color("teal", "good and resi 6")
    qa_pymol.qa_restore()
    assert set(atoms("color", "good and resi 5+6")) == {
        cmd.get_color_index(name) for name in ("pink", "teal")
    }


def test_store_b_and_a_reference():
    cmd.load(NATIVE, "native")
    for reference in ("native", str(NATIVE)):
        (result,) = qa_pymol.qa_score("good", reference=reference, store="b")
        assert result.comparison.gdt_ts == pytest.approx(qacore.compare(GOOD, NATIVE).gdt_ts)
    np.testing.assert_allclose(atoms("b", "good and name CA"), 100 * result.residue_quality, atol=1e-3)


def test_a_selection_by_colour_holds_for_the_whole_command():
    cmd.color("pink", "bad")
    (result,) = qa_pymol.qa_score("color pink", store="b")
    np.testing.assert_allclose(atoms("b", "bad and name CA"), 100 * result.residue_quality, atol=1e-3)


def test_states():
    cmd.load(GOOD, "movie")
    cmd.load(BAD, "movie")
    first, second = qa_pymol.qa_score("movie", state=0)
    assert (first.state, second.state) == (1, 2)
    cmd.frame(2)
    assert {(r.name, r.state) for r in qa_pymol.qa_score("movie or good")} == {("movie", 2), ("good", 1)}
    qa_pymol.qa_score("movie", state=0)
    np.testing.assert_allclose(colours("movie and name CA"), DEFAULT.rgb(second.residue_quality), atol=0.06)


def test_odd_names_and_numbering_hydrogens_and_waters():
    lines = [
        f"{line[:21]} {90 - int(line[22:26]) // 2:4}{' A'[int(line[22:26]) % 2]}{line[27:]}"
        for line in atom_lines(GOOD)
    ]
    water = "HETATM 9000  O   HOH W 900      10.000  10.000  10.000  1.00  0.00           O"
    cmd.delete("all")
    cmd.read_pdbstr("\n".join([*lines, water]), "a+b.1-x")
    (result,) = qa_pymol.qa_score()
    assert result.quality == pytest.approx(qacore.score(GOOD).quality, abs=1e-5)
    assert result.message == "left out 1 water"
    np.testing.assert_allclose(colours("solvent"), [as_rgb(UNSCORED)], atol=0.01)
    cmd.load(GOOD, "good")
    cmd.h_add("good")
    assert qa_pymol.qa_score("good")[0].quality == pytest.approx(result.quality, abs=1e-5)
    assert len(set(atoms("color", "good and resi 20"))) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"selection": "resi 9999"}, "no atoms"),
        ({"selection": "absent"}, "not a valid selection"),
        ({"selection": "name CA"}, "cannot be judged"),
        ({"state": 5}, "state 5"),
        ({"device": "abacus"}, "device"),
        ({"model": "absent"}, "unknown model"),
        ({"poses": "many"}, "whole number"),
        ({"reference": "all"}, "2 objects"),
        ({"store": "q"}, "store"),
    ],
)
def test_bad_input_changes_nothing(options, cause):
    before = snapshot()
    with pytest.raises(qacore.InputError, match=cause):
        qa_pymol.qa_score(**options)
    assert snapshot() == before


def test_non_finite_coordinates_spoil_only_their_object(capsys):
    cmd.alter_state(1, "bad and index 7", "x = float('nan')", space={"float": float})
    before = atoms("color", "bad")
    assert [result.name for result in qa_pymol.qa_score()] == ["good"]
    assert "bad: non-finite" in capsys.readouterr().out
    assert atoms("color", "bad") == before


def test_the_command_line_has_help_tables_and_one_line_errors():
    output = pymol(
        "import qa_pymol, sys",
        "help qa_gradcam",
        "print('torch at start:', 'torch' in sys.modules)",
        f"load {GOOD}, good",
        "qa_score good, model=3dcnn, poses=2",
        "qa_score resi 9999",
    )
    assert "torch at start: False" in output
    assert "layer = the layer to explain" in output
    assert "rank  quality" in output
    assert "qa_score: the selection 'resi 9999' has no atoms" in output
    assert "Traceback" not in output


def test_tab_completes_commands_selections_and_models():
    complete = cmd._parser.complete
    assert [complete(text).strip(", ") for text in ("qa_gr", "qa_score goo", "qa_score good, 3")] == [
        "qa_gradcam",
        "qa_score good",
        "qa_score good, 3dcnn",
    ]


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="there is no virtual display")
def test_the_demo_opens_a_window_with_coloured_models(tmp_path):
    command = ["xvfb-run", "-a", sys.executable, ROOT / "viewer_scripts" / "run_demo.py"]
    command += ["-d", f"png {tmp_path / 'demo.png'}, 300, 200, ray=1", "-d", "quit"]
    environment = {name: value for name, value in os.environ.items() if name != "WAYLAND_DISPLAY"}
    result = subprocess.run(command, capture_output=True, text=True, timeout=240, check=True, env=environment)
    assert "OpenGL" in result.stdout
    assert result.stdout.count("rank  quality") == 2
    red, _, blue = imread(tmp_path / "demo.png")[..., :3].transpose(2, 0, 1)
    native, misaligned = np.s_[:100, :100], np.s_[100:, 100:200]
    assert (blue > red + 0.2)[native].sum() > 200
    assert (red > blue + 0.2)[native].sum() == 0
    assert (red > blue + 0.2)[misaligned].sum() > 50


@needs_shared
def test_real_files_score_as_on_the_command_line():
    for path in sorted((SHARED / "formats").glob("*[!v]")):
        cmd.delete("all")
        cmd.load(path, "real", format="cif" if ".cif" in path.name else "pdb")
        ours, theirs = attempt(qa_pymol.qa_score, "real"), attempt(qacore.score, path)
        if isinstance(theirs, qacore.InputError):
            assert str(theirs).split(",")[0] in str(ours), path.name
        else:
            assert ours[0].quality == pytest.approx(theirs.quality, abs=1e-4), path.name


@pytest.mark.parametrize("palette", ["rainbow", "alphafold"])
def test_other_palettes_and_their_legend(palette):
    before = snapshot()
    qa_pymol.qa_score()
    [result] = qa_pymol.qa_score("bad", palette=palette)
    np.testing.assert_allclose(
        colours("bad and name CA"), PALETTES[palette].rgb(result.residue_quality), atol=0.06
    )
    assert re.fullmatch("poor .* good", cmd.get_wizard().get_prompt()[-1])
    qa_pymol.qa_restore()
    assert snapshot() == before


def test_alternate_locations_take_their_residues_colour():
    lines = [
        f"{x[:16]}A{x[17:54]}  0.70\n{x[:16]}B{x[17:30]}{9.0:8.3f}{x[38:54]}  0.30"
        if x[22:26] == "  20"
        else x
        for x in atom_lines(GOOD)
    ]
    cmd.read_pdbstr("\n".join(lines), "twofold")
    assert qa_pymol.qa_score("twofold")[0].quality == pytest.approx(qacore.score(GOOD).quality, abs=1e-5)
    assert atoms("color", "twofold and alt A") == atoms("color", "twofold and alt B")


def test_a_session_reopens_with_its_colours_without_the_plugin(tmp_path):
    before = snapshot()
    qa_pymol.qa_score()
    qa_pymol.qa_density("good", "sulfur")
    painted = colours("bad and name CA")
    cmd.save(str(tmp_path / "s.pse"))
    output = pymol(
        "import sys; sys.modules['qa_pymol'] = sys.modules['qacore'] = None",
        f"load {tmp_path / 's.pse'}",
        "iterate bad and name CA, print('rgb', *cmd.get_color_tuple(color))",
    )
    reopened = [line.split()[1:] for line in output.splitlines() if line.startswith("rgb")]
    np.testing.assert_allclose(np.float64(reopened), painted, atol=1e-6)
    assert "Error" not in output
    cmd.reinitialize()
    cmd.load(str(tmp_path / "s.pse"))
    qa_pymol.qa_restore()
    assert snapshot()[:3] == before[:3]


def test_classes_and_sensitivity_are_the_apis(tmp_path, capsys):
    before = snapshot()
    assert [(r.name, r.chain, r.label) for r in qa_pymol.qa_classify(quiet=0)] == [
        ("good", "A", "unknown"),
        ("bad", "A", "unknown"),
    ]
    assert snapshot() == before
    [result] = qa_pymol.qa_sensitivity("bad", remove="resi 20-40", plot=str(tmp_path / "p.png"), quiet=0)
    np.testing.assert_allclose(
        result.effects[0].norms, qacore.sensitivity(BAD, parts=["20-40"])[0].effects[0].norms, atol=1e-6
    )
    assert re.search(r"resi 20-40 +unknown +unknown", capsys.readouterr().out)
    np.testing.assert_allclose(colours("bad and resi 50 and name CA"), [as_rgb(UNSCORED)], atol=0.01)
    assert (tmp_path / "p.png").exists()
    with pytest.raises(qacore.InputError, match="no atom"):
        qa_pymol.qa_sensitivity("bad", remove="good")
    qa_pymol.qa_restore()
    assert snapshot() == before


@needs_shared
def test_kras_is_coloured_where_it_differs_from_hras():
    cmd.load(SHARED / "5xco.pdb", "ras")
    assert [result.label for result in qa_pymol.qa_classify("ras")] == ["KRAS", "unknown"]
    qa_pymol.qa_sensitivity("ras")
    trace = "ras and chain A and name CA and not alt B"
    green = colours(trace)[:, 1]
    assert np.take(atoms("resv", trace), np.argsort(green)[:2]).tolist() == [95, 165]


@pytest.mark.parametrize("states", [1, 2])
def test_an_annotated_script_colours_its_copy_from_any_folder(tmp_path, states):
    source = tmp_path / 'a"; quit; "b.pdb'
    source.write_text("\nEND\n".join("\n".join(odd_lines(atom_lines(path))) for path in (GOOD, BAD)[:states]))
    assert main(["score", str(source), "--annotate", str(tmp_path / "my notes"), "--palette", "rainbow"]) == 0
    cmd.delete("all")
    cmd.load(next(tmp_path.glob("my notes/*.pml")))
    cmd.sync()
    for state in range(1, states + 1):
        expected = PALETTES["rainbow"].rgb(qacore.score(source, state=state).residue_quality)
        np.testing.assert_allclose(colours(f"name CA and state {state}"), expected, atol=0.01)
    np.testing.assert_allclose(colours("solvent")[0], as_rgb(UNSCORED), atol=0.01)
