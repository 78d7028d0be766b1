import csv
from dataclasses import replace

import numpy as np
import pytest
from helpers import ACCELERATORS, GOOD, SAMPLES, atom_lines, joined, moved, part

import qacore
from qacore.structure.io import parse


def assert_same_scores(a, b, order=slice(None)):
    assert a.quality == pytest.approx(b.quality, abs=0.005)
    np.testing.assert_allclose(a.residue_quality, b.residue_quality[order], atol=0.005)


def test_it_ranks_the_samples_and_finds_their_wrong_residues():
    rows = list(csv.DictReader((SAMPLES / "labels.csv").open()))
    scores = [qacore.score(SAMPLES / row["model"], native=SAMPLES / "native.pdb") for row in rows]
    quality, lddt = np.array([(score.quality, score.comparison.lddt) for score in scores]).T
    assert quality.argmax() == lddt.argmax()
    assert np.abs(quality - lddt).mean() < 0.1
    by_residue = np.hstack([(score.residue_quality, score.comparison.residue_lddt) for score in scores])
    assert np.corrcoef(by_residue)[0, 1] > 0.7


@pytest.mark.parametrize("seed", range(8))
def test_pose_and_numbering_do_not_matter(seed):
    structure = qacore.read(sorted(SAMPLES.glob("0*.pdb"))[seed])
    numbers = np.random.default_rng(seed).permutation(len(structure)) - 20
    other = replace(moved(structure, seed, shift=300), number=numbers)
    assert_same_scores(qacore.score(other), qacore.score(structure))


def test_the_order_of_chains_does_not_matter(native):
    chains = [part(native, 0, 60), part(native, 62, 120), part(native, 122, 187)]
    order = np.concatenate([np.arange(118, 182), np.arange(60), np.arange(60, 118)])
    assert_same_scores(qacore.score(joined(chains[2], *chains[:2])), qacore.score(joined(*chains)), order)


def test_chains_are_judged_with_their_neighbours_and_not_with_distant_ones(native):
    a, b = part(native, 0, 90), part(native, 92, 187)
    alone, touching = qacore.score(a), qacore.score(joined(a, b))
    distant = qacore.score(joined(a, replace(b, coords=b.coords + 500)))
    np.testing.assert_allclose(distant.residue_quality[:90], alone.residue_quality, atol=1e-4)
    assert touching.residue_quality[:90].mean() > alone.residue_quality.mean() + 0.02
    assert (touching.status, alone.status) == ("warning", "ok")
    assert "interfaces are not validated" in touching.message


def test_b_factors_are_not_read():
    text = "\n".join(line[:60] + " 99.00" + line[66:] for line in atom_lines(GOOD))
    assert qacore.score(parse(text.encode())).quality == qacore.score(GOOD).quality


@pytest.mark.parametrize("size", [1, 2, 5])
def test_peptides_are_scored_with_a_warning(native, size):
    score = qacore.score(part(native, 3, 3 + size))
    assert 0 < score.quality < 1
    assert "too short" in score.message


@pytest.mark.parametrize("device", ACCELERATORS)
@pytest.mark.parametrize("model", ["local", "3dcnn"])
def test_accelerators_agree_with_the_cpu(device, model):
    scores = [qacore.score(GOOD, model, poses=8, device=where).quality for where in (device, "cpu")]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)
