import numpy as np
import pytest
from helpers import joined, moved, part

import qacore
from qacore.cli import main
from qacore.structure import chemistry as chem
from qacore.structure.geometry import backbone_atoms, backbone_torsions
from qacore.structure.neighbours import pairs_within
from qacore.train.decoys.chain import Trace, build
from qacore.train.decoys.maker import RECIPES, make_decoys


@pytest.fixture(scope="module")
def decoys(native):
    return list(make_decoys(native, len(RECIPES), np.random.default_rng(1)))


def test_a_built_chain_has_its_torsions_and_left_handed_residues(native):
    torsions = backbone_torsions(backbone_atoms(native))
    atoms = build(torsions)
    np.testing.assert_allclose(np.cos(backbone_torsions(atoms) - torsions), 1, atol=1e-4)
    real = native.by_slot()[native.kind != chem.GLY, :5]
    handedness = [
        np.linalg.det(a[:, [chem.N, chem.C, chem.CB]] - a[:, [chem.CA]]).mean() for a in (atoms, real)
    ]
    assert handedness[0] == pytest.approx(handedness[1], abs=0.2)


def test_decoys_span_the_range_of_quality(native, decoys):
    assert [recipe for recipe, _ in decoys] == list(RECIPES)
    gdt_ts = np.sort([qacore.compare(decoy, native).gdt_ts for _, decoy in decoys])
    assert gdt_ts[0] < 0.25
    assert gdt_ts[-1] > 0.85
    assert np.diff(gdt_ts).max() < 0.4


def test_decoys_are_whole_bonded_and_no_tangle(native, decoys):
    for recipe, decoy in decoys:
        assert decoy.sequences == native.sequences
        assert decoy.side_chain_share == 1
        atoms = decoy.by_slot()
        bonds = np.linalg.norm(atoms[1:, chem.N] - atoms[:-1, chem.C], axis=1)[Trace.of(native).bonded]
        assert np.abs(bonds - 1.33).mean() < 0.15, recipe
        assert bonds.max() < 2.2, recipe
        i, j, _ = pairs_within(atoms[:, chem.CA].copy(), 3.0)
        assert (j - i > 1).sum() == 0, recipe


@pytest.mark.parametrize("seed", range(3))
def test_short_gapped_and_many_chained_natives_work(native, seed):
    gapped = part(native, 0, 30).select(np.abs(np.arange(30) - 15) > 2)
    for source in (part(native, 50, 70), joined(gapped, moved(part(native, 90, 115), seed, 5))):
        for _, decoy in make_decoys(
            source, len(RECIPES), np.random.default_rng(seed), [Trace.of(part(native, 100, 125 + 25 * seed))]
        ):
            assert decoy.sequences == source.sequences
            assert np.isfinite(decoy.coords).all()


def test_a_seed_repeats_and_an_earlier_set_is_kept(natives, dataset, tmp_path, capsys):
    def contents(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}

    arguments = ["decoys", str(natives), "--out", str(tmp_path), "--count", "4"]
    assert main(arguments) == 0
    assert main([*arguments, "--seed", "1"]) == 1
    assert "not empty" in capsys.readouterr().err
    assert contents(tmp_path) == contents(dataset)
