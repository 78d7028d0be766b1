import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import BAD, GOOD, NATIVE, SAMPLES, atom_lines, part

import qacore
from qacore.cli import main
from qacore.structure.io import pdb_text


def run(*arguments):
    return main([str(argument) for argument in arguments])


def rows_of(path):
    return list(csv.DictReader(path.open()))


def test_score_ranks_and_writes_both_tables(tmp_path, capsys, native):
    assert (
        run(
            "score",
            BAD,
            GOOD,
            "--native",
            NATIVE,
            "--csv",
            tmp_path / "s.csv",
            "--residue-csv",
            tmp_path / "r.csv",
        )
        == 0
    )
    printed = capsys.readouterr().out
    assert printed.index(GOOD.name) < printed.index(BAD.name)
    expected = qacore.score(GOOD, native=NATIVE)
    assert rows_of(tmp_path / "s.csv")[1] == {
        "path": str(GOOD), "state": "1", "model": "local", "residues": "186", "quality": f"{expected.quality:.4f}",
        "raw": "", "sd": "", "status": "ok", "message": "",
        **{name: f"{getattr(expected.comparison, name):.4f}" for name in ("gdt_ts", "tm_score", "lddt")},
    }  # fmt: skip
    residues = rows_of(tmp_path / "r.csv")[186:]
    assert list(residues[0]) == ["path", "state", "chain", "number", "insertion", "name", "quality"]
    assert [(int(row["number"]), row["name"]) for row in residues] == list(
        zip(native.number, native.name, strict=True)
    )
    np.testing.assert_allclose(
        [float(row["quality"]) for row in residues], expected.residue_quality, atol=1e-4
    )


def test_3dcnn_rows_have_the_raw_score_for_each_state(tmp_path, small):
    models = [pdb_text(part(small, 0, size)).replace("END", "") for size in (45, 41)]
    (tmp_path / "two.pdb").write_text(
        "".join(f"MODEL {n:8}\n{text}ENDMDL\n" for n, text in enumerate(models, 1))
    )
    assert (
        run("score", tmp_path, "--model", "3dcnn", "--poses", 3, "--seed", 4, "--csv", tmp_path / "s.csv")
        == 0
    )
    first, second = rows_of(tmp_path / "s.csv")
    expected = qacore.score(small, "3dcnn", poses=3, seed=4)
    assert (float(first["raw"]), float(first["sd"])) == pytest.approx((expected.raw, expected.sd), abs=1e-4)
    assert (second["state"], second["residues"]) == ("2", "41")


def test_bad_files_get_error_rows_and_the_rest_are_scored(tmp_path):
    (tmp_path / "empty.pdb").touch()
    command = [sys.executable, "-m", "qacore", "score", "empty.pdb", GOOD, "absent.pdb", "--csv", "s.csv"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert [row["status"] for row in rows_of(tmp_path / "s.csv")] == ["error", "ok", "error"]
    empty, absent = result.stderr.splitlines()
    assert "empty.pdb: the file is empty" in empty
    assert "absent.pdb" in absent


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--device", "abacus", "device 'abacus'"),
        ("--model", "absent", "unknown model"),
        ("--native", "absent.pdb", "--native"),
        ("--residue-csv", "models/a.pdb", "will not write"),
        ("--residue-csv", "old.csv", "will not write"),
        ("--residue-csv", "absent/r.csv", "no such folder"),
    ],
)
def test_a_bad_option_is_one_line_and_changes_nothing(tmp_path, monkeypatch, capsys, option, value, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    shutil.copy(GOOD, "models/a.pdb")
    (tmp_path / "old.csv").write_text("kept")
    assert run("score", "models", "--csv", "old.csv", option, value) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    files = {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {"old.csv": b"kept", "a.pdb": GOOD.read_bytes()}


def test_a_file_name_does_not_become_a_formula(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(GOOD, "=1+1.pdb")
    assert run("score", "=1+1.pdb", "--csv", "s.csv") == 0
    assert rows_of(tmp_path / "s.csv")[0]["path"] == "'=1+1.pdb"


def test_evaluate_sets_peers_beside_the_network(tmp_path, capsys):
    labels = rows_of(SAMPLES / "labels.csv")
    lines = [f"{row['target']},{row['model']},{row['gdt_ts']},-{row['gdt_ts']}," for row in labels]
    (tmp_path / "peers.csv").write_text("\n".join(["target,model,oracle,contrary,absent", *lines]))
    assert run("evaluate", SAMPLES.parent, "--peers", tmp_path / "peers.csv", "--out", tmp_path / "out") == 0
    figures = {row["method"]: row for row in rows_of(tmp_path / "out" / "targets.csv")}
    gdt_ts = [float(row["gdt_ts"]) for row in labels]
    quality = [qacore.score(SAMPLES / row["model"]).quality for row in labels]
    assert list(figures) == ["local", "oracle", "contrary"]
    assert float(figures["local"]["pearson"]) == pytest.approx(np.corrcoef(gdt_ts, quality)[0, 1], abs=1e-4)
    assert [float(figures["oracle"][name]) for name in ("loss", "pearson", "spearman", "kendall")] == [
        0,
        1,
        1,
        1,
    ]
    assert float(figures["contrary"]["loss"]) == pytest.approx(np.ptp(gdt_ts))
    assert (tmp_path / "out" / "funnels.png").read_bytes().startswith(b"\x89PNG")
    assert "95% intervals" in capsys.readouterr().out


def test_evaluate_names_and_leaves_out_a_model_that_cannot_be_judged(tmp_path, capsys):
    target = shutil.copytree(SAMPLES, tmp_path / "set" / SAMPLES.name)
    (target / GOOD.name).write_text("\n".join(line for line in atom_lines(GOOD) if " CA " in line))
    assert run("evaluate", target.parent, "--out", tmp_path) == 0
    assert f"left out 1tii_A/{GOOD.name}" in capsys.readouterr().err
    assert len(rows_of(tmp_path / "models.csv")) == len(rows_of(SAMPLES / "labels.csv")) - 1


def test_evaluate_plots_the_3dcnns_spread_over_poses(tmp_path, monkeypatch):
    monkeypatch.setattr("qacore.evaluation._SPREAD_POSES", 4)
    assert (
        run("evaluate", SAMPLES.parent, "--model", "3dcnn", "--poses", 2, "--gradcam", "--out", tmp_path) == 0
    )
    assert (tmp_path / "pose_spread.png").read_bytes().startswith(b"\x89PNG")
    assert float(rows_of(tmp_path / "targets.csv")[0]["residue_r"]) > 0.3
