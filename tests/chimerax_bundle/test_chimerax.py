"""The bundle, in UCSF's library. `make test` runs this in an environment of its own."""

import numpy as np
import pytest
from helpers import BAD, GOOD, NATIVE, ROOT, SHARED, atom_lines, needs_shared, odd_lines

import qacore
from qacore.cli import main
from qacore.report.colours import DEFAULT, UNSCORED, as_rgb

pytest.importorskip(
    "chimerax", reason="ChimeraX's library has an environment of its own", exc_type=ModuleNotFoundError
)


def run(session, command):
    from chimerax.core.commands import run

    return run(session, command, log=False)


def load(session, path):
    from chimerax.pdb import open_pdb

    models = open_pdb(session, str(path), file_name=path.name, log_info=False, auto_style=False)[0]
    if len(models) > 1:
        session.models.add_group(models, name=path.name)
    else:
        session.models.add(models)
    return models[0]


def play(session, script):
    """Run a script, standing in for `open`, which only the application has. Returns the last model opened."""
    for line in script.read_text().splitlines():
        if line.startswith("open "):
            model = load(session, script.parent / line.removeprefix("open "))
        elif not line.startswith("#"):
            run(session, line)
    return model


def snapshot(session):
    from chimerax.atomic import all_atoms

    atoms = all_atoms(session)
    arrays = (atoms.colors, atoms.residues.ribbon_colors, atoms.bfactors, atoms.coords, atoms.alt_locs)
    return (
        [array.tolist() for array in arrays],
        session.models.list(),
        [sorted(vars(r)) for r in atoms.residues],
    )


def test_score_sets_attributes_that_commands_can_use(session):
    bad, good = load(session, BAD), load(session, GOOD)
    load(session, NATIVE)
    best, worst = run(session, "qa score #1,2 reference #3")
    expected = qacore.score(GOOD, native=NATIVE)
    assert (best.quality, worst.quality) == (good.qa_quality, bad.qa_quality)
    assert best.quality == pytest.approx(expected.quality, abs=1e-5)
    assert best.comparison.lddt == pytest.approx(expected.comparison.lddt)
    np.testing.assert_allclose([r.qa_quality for r in good.residues], expected.residue_quality, atol=1e-4)
    np.testing.assert_allclose(
        good.residues.ribbon_colors[:, :3] / 255, DEFAULT.rgb(best.residue_quality), atol=0.01
    )
    run(session, "select #2 & ::qa_quality<0.7")
    assert good.residues.selected.sum() == (expected.residue_quality < 0.7).sum() > 0
    run(session, "color byattribute r:qa_quality #2 palette 0,black:1,white")
    np.testing.assert_allclose(good.residues.ribbon_colors[:, 0] / 255, best.residue_quality, atol=0.01)


def test_restore_undoes_every_command_but_keeps_a_later_colour(session):
    model = load(session, GOOD)
    run(session, "rainbow; color :7 pink")
    before = snapshot(session)
    for command in (
        "score palette rainbow",
        "gradcam poses 1 map volume",
        "density",
        "classify",
        "sensitivity",
    ):
        run(session, f"qa {command}")
    assert snapshot(session) != before
    run(session, "color :7 pink; qa restore")
    assert snapshot(session) == before
    run(session, "qa score store b")
    assert model.atoms[0].bfactor == pytest.approx(100 * model.residues[0].qa_quality, abs=1e-3)


def test_maps_lie_on_the_atoms_and_follow_them(session):
    from chimerax.geometry import Place, rotation, translation

    model = load(session, GOOD)
    volumes = {volume.name: volume for volume in run(session, "qa density channels all level 0.4")}
    model.position = translation((30, 0, 5)) * rotation((1, 2, 3), 70)
    for name, atom in (("sulfur", "SG"), ("guanidinium_n", "NH1"), ("alpha_carbon", "CA")):
        volume, points = volumes[name], model.atoms.filter(model.atoms.names == atom).scene_coords
        assert volume.interpolated_values(points, Place()).min() > 0.6
        assert [surface.level for surface in volume.surfaces] == [0.4]
    assert len(run(session, "qa density channels sulfur")) == len(model.all_models()[2:]) // 2 == 1


def test_gradcam_and_sensitivity_agree_with_the_api(session):
    model = load(session, BAD)
    run(session, "qa gradcam poses 2")
    cam = qacore.gradcam(BAD, poses=2)
    np.testing.assert_allclose(
        [atom.qa_gradcam for atom in model.atoms], cam.atom_values / cam.scale, atol=1e-3
    )
    [result] = run(session, "qa sensitivity #1 remove :20-40 change retype")
    [expected] = qacore.sensitivity(BAD, parts=["20-40"], change="retype")
    np.testing.assert_allclose(result.effects[0].norms, expected.effects[0].norms, atol=1e-5)
    assert sum(hasattr(residue, "qa_sensitivity") for residue in model.residues) == 21
    assert run(session, "qa classify")[0].label == model.residues[0].qa_class == "unknown"


def test_names_stay_text_and_mistakes_are_user_errors(session):
    from chimerax.core.errors import UserError

    with pytest.raises(UserError, match="no atoms"):
        run(session, "qa score")
    load(session, GOOD).name = "<img src=x>; close"
    run(session, "qa score")
    [page] = [message for message, is_html in session.log.messages if is_html and "quality" in message]
    assert "&lt;img src=x&gt;; close" in page
    for command, cause in (("score model nothing", "unknown model"), ("density channels iron", "no channel")):
        with pytest.raises(UserError, match=cause):
            run(session, f"qa {command}")


@pytest.mark.parametrize("states", [1, 2])
def test_the_annotated_files_colour_the_right_residues(session, tmp_path, states):
    from chimerax.std_commands.defattr import defattr

    source = tmp_path / "it's a; model.pdb"
    bodies = ["\n".join(odd_lines(atom_lines(path))) for path in (GOOD, BAD)[:states]]
    source.write_text("".join(f"MODEL     {n:4}\n{body}\nENDMDL\n" for n, body in enumerate(bodies, 1)))
    assert main(["score", str(source), "--annotate", str(tmp_path / "out")]) == 0
    other = load(session, NATIVE)
    before = other.atoms.colors
    model = play(session, next(tmp_path.glob("out/*.cxc")))
    np.testing.assert_array_equal(other.atoms.colors, before)
    models = model.parent.child_models() if states > 1 else [model]
    defattr(session, str(next(tmp_path.glob("out/*.defattr"))), restriction=models)
    for state, model in enumerate(models, 1):
        quality, (*protein, water) = qacore.score(source, state=state).residue_quality, model.residues
        np.testing.assert_allclose([residue.qa_quality for residue in protein], quality, atol=1e-4)
        np.testing.assert_allclose(
            model.residues.ribbon_colors[:-1, :3] / 255, DEFAULT.rgb(quality), atol=0.02
        )
        np.testing.assert_allclose(water.atoms.colors[0, :3] / 255, as_rgb(UNSCORED), atol=0.01)


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        *("TS188_1", "modeller_1SG.pdb", "rosetta_no_end.pdb", "charmm_adk.pdb", "amber_unordered.pdb"),
        *("1orc.pdb", "1A8O.pdb", "1LCD.pdb"),
    ],
)
def test_real_files_score_as_on_the_command_line(session, name):
    model = load(session, SHARED / "formats" / name)
    before = snapshot(session)[0][3:]
    [result] = run(session, f"qa score #{model.id_string}")
    assert result.quality == pytest.approx(qacore.score(SHARED / "formats" / name).quality, abs=1e-4)
    assert snapshot(session)[0][3:] == before


def test_the_example_script_runs(session):
    play(session, ROOT / "viewer_scripts" / "demo.cxc")
    _, close, domain = session.models.scene_root_model.child_models()
    [volume] = domain.child_models()[-1].child_models()
    assert close.qa_quality > domain.qa_quality
    assert volume.name == "sulfur"
