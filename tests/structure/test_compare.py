import csv
import re
import shutil
import subprocess
from dataclasses import replace

import biotite.structure
import numpy as np
import pytest
from biotite.structure.io import load_structure
from helpers import BAD, GOOD, NATIVE, SAMPLES, joined, moved, needs_shared, part

import qacore
from qacore.structure.matching import match_residues
from qacore.structure.neighbours import pairs_within


@pytest.mark.parametrize("seed", range(5))
def test_close_pairs_are_those_of_the_full_distance_matrix(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, rng.uniform(1, 15), (300, 3)).astype(np.float32)
    points[0] = 9999
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    i, j, found = pairs_within(points, 6.0)
    assert sorted(zip(i, j, strict=True)) == sorted(zip(*np.nonzero(np.triu(distances < 6, 1)), strict=True))
    np.testing.assert_allclose(found, distances[i, j], rtol=1e-5)


def test_a_moved_and_renumbered_native_is_perfect(native):
    result = qacore.compare(replace(moved(native, 0), number=native.number * 2 - 50), native)
    assert (result.gdt_ts, result.tm_score, result.lddt) == pytest.approx((1, 1, 1), abs=1e-4)


def test_what_a_model_lacks_counts_as_wrong_and_what_a_native_lacks_is_unlabelled(native):
    half = part(native, 40, 140)
    result = qacore.compare(half, native)
    assert [result.gdt_ts, result.coverage] == pytest.approx([100 / len(native)] * 2)
    result = qacore.compare(native, half)
    assert result.lddt == 1
    assert np.flatnonzero(np.isfinite(result.residue_lddt)).tolist() == list(range(40, 140))


@pytest.mark.parametrize("seed", range(10))
def test_residues_match_across_gaps_on_both_sides(native, seed):
    rng = np.random.default_rng(seed)
    masks = np.ones((2, len(native)), bool)
    for mask in masks:
        for start in rng.integers(0, len(native), 3):
            mask[start : start + rng.integers(1, 12)] = False
    model, reference = replace(native, number=native.number + 300).select(masks[0]), native.select(masks[1])
    expected = np.where(masks[0], np.cumsum(masks[0]) - 1, -1)[masks[1]]
    np.testing.assert_array_equal(match_residues(model, reference), expected)


def test_copies_of_a_chain_pair_by_position(small):
    a, b, c = (moved(small, seed, shift=12) for seed in range(3))
    assert qacore.compare(moved(joined(c, a, b), 9), joined(a, b, c)).gdt_ts == 1


def test_another_protein_is_refused(native):
    with pytest.raises(qacore.InputError, match="share no sequence"):
        qacore.compare(part(native, 0, 80), part(native, 90, 180))


@pytest.mark.parametrize("path", [GOOD, BAD, SAMPLES / "04_loops.pdb"], ids=lambda path: path.stem)
def test_lddt_agrees_with_biotite(path):
    reference, model = (atoms[atoms.atom_name != "OXT"] for atoms in map(load_structure, (NATIVE, path)))
    result = qacore.compare(path, NATIVE)
    assert result.lddt == pytest.approx(biotite.structure.lddt(reference, model), abs=1e-4)
    np.testing.assert_allclose(
        result.residue_lddt, biotite.structure.lddt(reference, model, "residue"), atol=1e-3
    )


@pytest.mark.skipif(not shutil.which("TMscore"), reason="TMscore is not installed")
@pytest.mark.parametrize("path", sorted(SAMPLES.glob("0*.pdb")), ids=lambda path: path.stem)
def test_gdt_ts_and_tm_score_agree_with_tmscore(path):
    text = subprocess.run(["TMscore", path, NATIVE], capture_output=True, text=True, check=True).stdout
    theirs = [float(re.search(rf"\n{name} *= *([\d.]+)", text)[1]) for name in ("GDT-TS-score", "TM-score")]
    result = qacore.compare(path, NATIVE)
    assert [result.gdt_ts, result.tm_score] == pytest.approx(theirs, abs=0.01)


@needs_shared
def test_gdt_ts_matches_the_labels_of_real_models(test_decoys):
    errors = [
        qacore.compare(
            test_decoys / row["target"] / row["model"], test_decoys / row["target"] / "native.pdb"
        ).gdt_ts
        - float(row["gdt_ts"])
        for row in csv.DictReader((test_decoys / "labels.csv").open())
    ]
    assert len(errors) == 613
    assert (np.abs(errors) <= 0.01).mean() >= 0.95
