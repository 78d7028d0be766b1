import shutil

import numpy as np
import pytest

import qacore
from qacore.train.dataset import Split, load_targets, validation_mask


@pytest.fixture
def unlabelled(dataset, tmp_path):
    return shutil.copytree(dataset, tmp_path / "set", ignore=shutil.ignore_patterns("labels.csv"))


def labels(targets):
    return [(decoy.gdt_ts, decoy.lddt) for target in targets for decoy in target.decoys]


def test_labels_from_natives_and_archives_are_those_of_the_table(dataset, unlabelled, tmp_path):
    expected = labels(load_targets(dataset))
    assert len(expected) == 12
    for source in (
        unlabelled,
        *(shutil.make_archive(tmp_path / "a", kind, dataset) for kind in ("zip", "xztar")),
    ):
        np.testing.assert_allclose(labels(load_targets(source)), expected, atol=0.007)


@pytest.mark.parametrize(
    "table",
    [
        "target,model,gdt_ts\nt0,01_close.pdb,0.425\n",
        "\ufeffTarget;Model;GDT_TS\r\nt0;01_close.pdb;0,425\r\n;;\r\n",
        'My labels\n\ntarget\tmodel\tgdt_ts\t\n"t0"\t01_close.pdb \t42.5\t\n',
        "target, model, gdt_ts\nt0, 01_close.pdb, 42.5%\n",
    ],
)
def test_tables_as_spreadsheets_save_them(unlabelled, table):
    (unlabelled / "labels.csv").write_bytes(table.encode())
    assert load_targets(unlabelled)[0].decoys[0].gdt_ts == pytest.approx(0.425)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("t0,01_close.pdb,good", "'good' is not a number"),
        ("t0,01_close.pdb,0,5", "more cells"),
        ("t0,01_close.pdb,150", "from 0 to 100"),
        ("t0,01_close.pdb,50\nt60,01_close.pdb,0.5", "mixes"),
        ("t0,01_close.pdb,0.4\nt0,01_close.pdb,0.5", "two different rows"),
        ("t0,absent.pdb,0.5", "absent.pdb"),
        ("t1,01_close.pdb,0.5", "'t1'"),
    ],
)
def test_doubtful_tables_name_their_cause(unlabelled, rows, cause):
    (unlabelled / "labels.csv").write_text(f"target,model,gdt_ts\n{rows}\n")
    with pytest.raises(qacore.InputError, match=cause):
        load_targets(unlabelled)


def test_a_model_needs_a_label_or_a_native(unlabelled):
    (unlabelled / "t60" / "native.pdb").unlink()
    with pytest.raises(qacore.InputError, match=r"t60/01_close\.pdb: no gdt_ts"):
        load_targets(unlabelled)


def test_groups_are_held_out_whole():
    groups = np.random.default_rng(0).integers(0, 40, 300).astype(str)
    mask = validation_mask(groups.tolist(), 0.25)
    assert len(set(groups[mask])) == 10
    assert not set(groups[mask]) & set(groups[~mask])


def test_extra_data_does_not_leak_a_validation_target(dataset):
    split = Split.load(dataset, [dataset], 0.3)
    assert len(split.validation) == 1
    assert [target.name for target in split.extra] == [target.name for target in split.training]
