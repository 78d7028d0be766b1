import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import joined, moved, part

import qacore
from qacore.errors import InputError
from qacore.models.weights import read_weights
from qacore.structure.io import pdb_text
from qacore.train.__main__ import main
from qacore.train.capsnet_task import fit_sharpness
from qacore.train.classes import Example, folds, load_examples
from qacore.train.losses import CLASS_LOSSES

STARTS = {"first": 0, "middle": 60, "last": 130}


def noisy(native, label, seed):
    chain = moved(part(native, STARTS[label], STARTS[label] + 50), seed)
    return replace(
        chain, coords=chain.coords + np.random.default_rng(seed).normal(0, 0.15, chain.coords.shape)
    )


@pytest.fixture(scope="module")
def classes(native, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    for label in STARTS:
        (folder / label).mkdir()
        for seed in range(5):
            (folder / label / f"{seed}.pdb").write_text(pdb_text(noisy(native, label, seed)))
    return folder


def train(classes, out, options):
    assert main(["capsnet", str(classes), "--out", str(out), "--device", "cpu", *options.split()]) == 0
    return out / "capsnet.safetensors"


def test_three_classes_are_learned_from_folders(native, classes, tmp_path):
    weights = train(classes, tmp_path, "--steps 40 --batch 3 --no-augment --validations 2 --held-out 0.3")
    assert [qacore.classify(noisy(native, label, 99), weights)[0].label for label in STARTS] == list(STARTS)
    record = read_weights(weights, "capsnet").record
    assert (record["figures"]["balanced_accuracy"], record["frame"]) == (1, "axes")
    held = record["data"]["validation"]["first"]
    assert (
        (tmp_path / "confusion.csv")
        .read_text()
        .startswith(f"true,first,last,middle,unknown\nfirst,{held},0,0,0")
    )
    assert {"confusion.png", "curves.png"} < {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    "options",
    [
        "--frame reference --by-sequence --batch 12",
        "--preset kras-hras-2d --augment",
        "--preset psi-blast-3d --baseline",
    ],
)
def test_each_recipe_trains_and_repeats_exactly(classes, small, tmp_path, options):
    first, second = (train(classes, tmp_path / name, f"--steps 3 --validations 1 {options}") for name in "ab")
    capsules = [qacore.classify(small, weights)[0].capsules for weights in (first, second)]
    assert capsules[0].any()
    np.testing.assert_array_equal(*capsules)


def test_the_losses_are_the_papers():
    lengths, wanted = torch.tensor([[0.7, 0.2, 0.4]]), torch.tensor([[1.0, 0, 0]])
    expected = {
        "hinge": 1 + 0.4 - 0.7,
        "logcosh": sum(math.log(math.cosh(x)) for x in (0.3, 0.2, 0.4)) / 3,
        "margin": 0.2**2 + 0.1**2 + 0.3**2,
    }
    assert {name: loss(lengths, wanted).item() for name, loss in CLASS_LOSSES.items()} == pytest.approx(
        expected
    )


def test_confidence_matches_the_share_of_right_answers():
    evidence = torch.tensor([[0.8, 0.2]]).expand(1000, 2)
    for right, confidence in ((700, 0.7), (1000, 0.999)):
        sharpness = fit_sharpness(evidence, (np.arange(1000) >= right).astype(int))
        assert (sharpness * evidence[0]).softmax(0)[0] == pytest.approx(confidence, abs=0.01)


def test_folds_keep_groups_whole_and_classes_even(small):
    groups = np.random.default_rng(0).integers(60, size=300)
    examples = [Example("", small, "abb"[group % 3], str(group)) for group in groups]
    fold = folds(examples)
    assert all(len(set(fold[groups == group])) == 1 for group in set(groups))
    assert np.ptp(np.bincount(fold[groups % 3 == 0])[1:]) <= 5


def test_tables_as_spreadsheets_save_them(native, small, tmp_path):
    (tmp_path / "1abc_A.pdb").write_text(pdb_text(small))
    (tmp_path / "both.pdb").write_text(pdb_text(joined(small, moved(part(native, 100, 150), 0))))
    table = tmp_path / "my labels.csv"
    rows = [
        "My set;;",
        "File;Label;Chain",
        "1abc_A.pdb;Open;",
        "1abc_A.pdb;open;",
        "both.pdb;OPEN;B",
        "both.pdb;;A",
    ]
    table.write_bytes("\r\n".join(rows).encode("utf-8-sig"))
    found = [(e.label, e.group, len(e.chain)) for e in load_examples(table, "label", blank_is_unknown=True)]
    assert found == [("Open", "1abc", 45), ("Open", "both.pdb", 50), ("unknown", "both.pdb", 45)]
    assert len(load_examples(table, "label")) == 2
    for text, cause in (
        ("file,label\nboth.pdb,a", "2 different proteins"),
        ("file,label\n1abc_A.pdb,a\n1abc_A.pdb,b", "labelled both"),
        ("file,label\ngone.pdb,a", "gone.pdb"),
        ("file,class\nboth.pdb,a", "columns file, label"),
    ):
        table.write_text(text)
        with pytest.raises(InputError, match=cause):
            load_examples(table, "label")


def test_one_class_or_one_group_is_refused(classes, tmp_path, capsys):
    for labels, cause in (("aaa", "two or more classes"), ("aab", "'b' needs two or more groups")):
        rows = [f"{classes}/first/{index}.pdb,{label}" for index, label in enumerate(labels)]
        (tmp_path / "t.csv").write_text("\n".join(["file,label", *rows]))
        assert main(["capsnet", str(tmp_path / "t.csv"), "--out", str(tmp_path / "run")]) == 1
        assert cause in capsys.readouterr().err
