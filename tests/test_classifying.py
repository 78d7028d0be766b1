import csv
from dataclasses import replace

import numpy as np
import pytest
from helpers import GOOD, NATIVE, SHARED, joined, moved, needs_shared, part
from matplotlib.image import imread

import qacore
from qacore.cli import main
from qacore.structure.io import pdb_text


@pytest.fixture(scope="module")
def kras():
    return qacore.read(SHARED / "5xco.pdb").split_chains()[0]


@pytest.mark.parametrize("model", ["ras-isoform", "ras-family"])
def test_another_protein_is_unknown_in_any_pose_and_at_any_length(native, model):
    first, *others = (qacore.classify(moved(native, seed), model)[0] for seed in range(3))
    assert (first.label, first.chain) == ("unknown", "A")
    assert sum(first.probabilities.values()) == pytest.approx(1)
    assert [other.confidence for other in others] == pytest.approx([first.confidence] * 2, abs=0.01)
    for size in (2, 21, 22, 60):
        assert qacore.classify(part(native, 0, size), model)[0].label == "unknown"


@needs_shared
def test_each_chain_of_a_complex_gets_its_own_label(native, kras):
    complex_ = joined(moved(kras, 1), native, moved(kras, 2))
    for model, label in (("ras-isoform", "KRAS"), ("ras-family", "RAS")):
        results = qacore.classify(complex_, model)
        assert [(r.chain, r.label) for r in results] == [("A", label), ("B", "unknown"), ("C", label)]
        assert results[0].confidence == pytest.approx(results[2].confidence, abs=0.005)
        assert results[0].confidence > 0.9


@needs_shared
def test_a_fusion_overflows_the_grid_and_says_what_was_left_out(native, kras):
    tail = replace(native, coords=native.coords - native.coords.mean(axis=0) + kras.coords.mean(axis=0) + 90)
    fusion = replace(joined(part(kras, 0, 169), tail), chain=np.full(355, "A"), number=np.arange(1, 356))
    [result] = qacore.classify(fusion)
    assert (result.label, result.status) == ("KRAS", "warning")
    assert result.off_grid[fusion.residue >= 169].all()
    assert "off the 64 A grid: residues 170-355" in result.message
    assert np.isnan(qacore.sensitivity(fusion)[0].residue_values[169:]).all()


@needs_shared
def test_the_isoform_rests_on_residues_that_differ_and_not_on_the_shared_half(kras):
    [result] = qacore.sensitivity(kras)
    assert set(kras.number[np.argsort(-result.residue_values)[:2]]) <= {95, 121, 122, 165}
    assert qacore.classify(part(kras, 0, 80))[0].label == "unknown"


def test_scans_cover_the_chain_and_agree_with_named_parts(small):
    scans = {by: qacore.sensitivity(small, by=by, window=4)[0] for by in ("residue", "window", "element")}
    assert [len(scans[by].effects) for by in ("residue", "window")] == [45, 42]
    assert np.concatenate([e.atoms for e in scans["element"].effects]).tolist() == list(
        range(len(small.coords))
    )
    assert {effect.name.split()[0] for effect in scans["element"].effects} == {"coil", "helix", "strand"}
    [named] = qacore.sensitivity(small, parts=["3-6", "A:10"])
    assert named.effects[0].name == scans["window"].effects[2].name
    np.testing.assert_allclose(named.effects[0].norms, scans["window"].effects[2].norms, atol=1e-6)
    np.testing.assert_allclose(named.effects[1].norms, scans["residue"].effects[9].norms, atol=1e-6)
    assert np.isfinite(named.residue_values).sum() == 5


def test_channels_are_scored_and_plotted(native, tmp_path):
    [result] = qacore.sensitivity(native, "ras-family", by="element")
    alphas = native.source_index[native.slot == 1]
    assert [channel.name for channel in result.channels][-2:] == ["alpha_carbon", "beta_carbon"]
    assert all(channel.norms.min() > 0 and channel.lengths.shape == (2,) for channel in result.channels)
    assert qacore.sensitivity(native, parts={"CA": alphas})[0].effects[0].movement > 0
    result.plot(tmp_path / "plot.png")
    assert imread(tmp_path / "plot.png").std() > 0.05


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "atom"}, "by must be"),
        ({"change": "melt"}, "change must be"),
        ({"window": 0}, "window"),
        ({"parts": ["helix"]}, "residue numbers"),
        ({"parts": ["900-910"]}, "no atom"),
        ({"model": "local"}, "not capsnet"),
    ],
)
def test_mistakes_are_named(small, options, cause):
    with pytest.raises(qacore.InputError, match=cause):
        qacore.sensitivity(small, **options)


def test_the_command_gives_a_row_a_chain_and_no_label_to_a_bare_trace(native, tmp_path, capsys):
    lines = pdb_text(joined(native, moved(native, 0))).splitlines()
    (tmp_path / "mixed.pdb").write_text("\n".join(x for x in lines if x[21] == "A" or x[12:16] == " CA "))
    (tmp_path / "trace.pdb").write_text("\n".join(x for x in NATIVE.read_text().splitlines() if " CA " in x))
    assert (
        main(
            ["classify", str(GOOD), str(tmp_path), "--model", "ras-family", "--csv", str(tmp_path / "c.csv")]
        )
        == 1
    )
    with (tmp_path / "c.csv").open() as file:
        header, *rows = csv.reader(file)
    assert header == ["path", "state", "chain", "label", "confidence", "status", "message"]
    assert [(row[2], row[3], bool(row[4]), "cannot be judged" in row[6]) for row in rows] == [
        ("A", "unknown", True, False),
        ("A", "unknown", True, False),
        ("B", "unknown", False, True),
        ("", "", False, True),
    ]
    assert "trace.pdb: cannot be judged" in capsys.readouterr().err
