import numpy as np
import pytest
import qa_pymol
from helpers import BAD
from pymol import cmd
from pymol_helpers import snapshot
from scipy.ndimage import map_coordinates

import qacore
from qacore.structure.chemistry import ATOM_TYPES

pytestmark = pytest.mark.usefixtures("two_models")


def values_at(name, selection):
    """A map of PyMOL's, at the atoms as they are on screen."""
    field, (low, high) = cmd.get_volume_field(name), np.array(cmd.get_extent(name))
    cells = (cmd.get_coords(selection) - low) / (high - low) * (np.array(field.shape) - 1)
    return map_coordinates(field, cells.T, order=1)


def test_every_atom_type_that_is_present_gets_a_surface_in_a_group():
    before = snapshot()
    present = [ATOM_TYPES[index] for index in np.unique(qacore.read(BAD).atom_types)]
    assert len(present) == 10  # this protein has no lysine
    assert qa_pymol.qa_density("bad") == [f"qa_{name}_bad" for name in present]
    assert set(cmd.get_names_of_type("object:surface")) == {f"qa_{name}_bad" for name in present}
    assert qa_pymol.qa_density("bad", "1+glycine", level=0.3) == ["qa_sulfur_bad", "qa_glycine_bad"]
    assert len(cmd.get_names_of_type("object:surface")) == 2
    assert "qa_density_bad" in cmd.get_names_of_type("object:group")
    assert len(qa_pymol.qa_density("good", "capsule")) == 8
    qa_pymol.qa_restore("good")
    assert len(cmd.get_names_of_type("object:surface")) == 2
    qa_pymol.qa_restore()
    assert snapshot() == before


@pytest.mark.parametrize(
    "move",
    [
        "align bad, good",
        "translate [30, 5, 0], object=bad; rotate y, 70, object=bad",
        "set matrix_mode, 1; align bad, good",
    ],
)
def test_maps_lie_on_moved_atoms_and_so_do_their_files(tmp_path, move):
    cmd.do(move, echo=0)
    cmd.sync()
    qa_pymol.qa_density("bad", "sulfur+alpha_carbon", export=str(tmp_path / "my maps"))
    cmd.set("normalize_ccp4_maps", 0)
    for channel, name in (("sulfur", "SG+SD"), ("alpha_carbon", "CA")):
        cmd.load(str(tmp_path / "my maps" / f"bad_{channel}.mrc"), "file", state=1)
        for source in (f"qa_{channel}_map_bad", "file"):
            assert values_at(source, f"bad and name {name}").min() > 0.65
            assert values_at(source, "bad and name O").mean() < 0.1
        cmd.delete("file")


@pytest.mark.parametrize(("style", "kind"), [("surface", "object:surface"), ("volume", "object:volume")])
def test_the_gradcam_map_is_what_the_atoms_are_coloured_by(style, kind):
    [result] = qa_pymol.qa_gradcam("bad", poses=3, map=style)
    assert cmd.get_type("qa_gradcam_bad") == kind
    expected = (result.gradcam.atom_values / result.gradcam.scale)[result.structure.slot == 1]
    assert (
        np.abs(values_at("qa_gradcam_map_bad", "bad and name CA") - expected).mean() < 0.03 < expected.std()
    )


def test_an_object_of_the_users_is_never_replaced():
    cmd.create("qa_sulfur_bad", "good")
    before = snapshot()
    assert qa_pymol.qa_density("bad", "sulfur") == ["qa_sulfur_bad_"]
    qa_pymol.qa_restore()
    assert snapshot() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"channels": "iron"}, "no channel"),
        ({"level": "-1"}, "level"),
        ({"channels": "ammonium_n"}, "no atom is"),
    ],
)
def test_bad_input_changes_nothing(options, cause):
    before = snapshot()
    with pytest.raises(qacore.InputError, match=cause):
        qa_pymol.qa_density(**options)
    assert snapshot() == before
