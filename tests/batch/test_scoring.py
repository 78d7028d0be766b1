import csv
import errno
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
from helpers import BAD, GOOD, NATIVE, atom_lines, torchrun

from qacore import api
from qacore.cli import main

OUTPUTS = ["--csv", "s.csv", "--residue-csv", "r.csv", "--report", "p.html", "--annotate", "notes"]


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("modèles 1").mkdir()
    for index in range(12):
        Path(f"modèles 1/{index:02}.pdb").write_text(
            "\n".join(atom_lines((GOOD, BAD)[index % 2])[: 400 + index])
        )
    Path("modèles 1/05.pdb").write_text("nothing")


def written():
    files = [*Path().glob("?.*"), *Path("notes").iterdir()]
    return {str(path): path.read_bytes() for path in files}


def clear():
    shutil.rmtree("notes")
    for path in Path().glob("?.*"):
        path.unlink()


def count_scores(monkeypatch, stop_at=None, error=KeyboardInterrupt):
    scored, score_all = [], api.score_all

    def counting(structures, *arguments, **options):
        if structures and len(scored) == stop_at:
            raise error
        scored.extend(structures)
        return score_all(structures, *arguments, **options)

    monkeypatch.setattr(api, "score_all", counting)
    return scored


def test_a_stopped_batch_resumes_to_the_same_files_and_redoes_only_what_changed(monkeypatch, capsys):
    command = ["score", "modèles 1", "--model", "3dcnn", "--poses", "1", "--native", str(NATIVE), *OUTPUTS]
    assert main(command) == 1
    expected, printed = written(), capsys.readouterr()
    clear()
    original = Path("modèles 1/01.pdb").read_text()
    Path("modèles 1/01.pdb").write_text(original[:20_000].rpartition("\n")[0])
    with monkeypatch.context() as patch:
        count_scores(patch, stop_at=8)
        assert main(command) == 130
    assert not list(Path().glob("?.*"))
    with Path(".s.csv.progress").open("ab") as journal:
        journal.write(b'{"path": "torn')
    Path("modèles 1/01.pdb").write_text(original)

    assert main([*command, "--resume", "--seed", "1"]) == 1
    assert "cannot resume with another --seed" in capsys.readouterr().err
    scored = count_scores(monkeypatch)
    assert main([*command, "--resume"]) == 1
    assert len(scored) == 4 + 1
    assert (written(), capsys.readouterr()) == (expected, printed)
    assert not list(Path().glob(".*"))


def test_a_killed_batch_keeps_the_old_table_and_leaves_only_its_progress(monkeypatch):
    Path("s.csv").write_text("old")
    command = ["score", *["modèles 1"] * 200, "--csv", "s.csv"]
    with subprocess.Popen([sys.executable, "-m", "qacore", *command]) as process:
        while process.poll() is None and sum(p.read_text().count("\n") for p in Path().glob(".*")) < 14:
            time.sleep(0.02)
        process.kill()
    assert Path("s.csv").read_text() == "old"
    assert [path.name for path in Path().glob(".*")] == [".s.csv.progress"]
    scored = count_scores(monkeypatch)
    assert main([*command, "--resume"]) == 1
    assert not scored
    assert len(Path("s.csv").read_text().splitlines()) == 2401


def test_two_processes_write_what_one_does(capsys):
    command = ["score", *["modèles 1"] * 6, *OUTPUTS, "--device", "cpu"]
    main(command)
    expected = written()
    clear()
    result = torchrun("qacore", *command)
    assert result.stdout.count("rank  quality") == capsys.readouterr().out.count("rank  quality") > 0
    found = written()
    assert found.keys() == expected.keys()
    tables = [csv.DictReader(files["s.csv"].decode().splitlines()) for files in (found, expected)]
    for ours, theirs in zip(*tables, strict=True):
        assert float(ours.pop("quality") or 0) == pytest.approx(float(theirs.pop("quality") or 0), abs=2e-4)
        assert ours == theirs
    assert found["r.csv"].count(b"\n") == expected["r.csv"].count(b"\n")


def test_a_full_disk_is_one_line_and_loses_nothing(monkeypatch, capsys):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("s.csv").write_text("old")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfileobj", full)
        assert main(["score", "modèles 1", "--csv", "s.csv"]) == 1
    assert capsys.readouterr().err == "qacore: cannot write s.csv: No space left on device\n"
    assert Path("s.csv").read_text() == "old"
    scored = count_scores(monkeypatch)
    main(["score", "modèles 1", "--csv", "s.csv", "--resume"])
    assert not scored
    assert Path("s.csv").read_text().count("\n") == 13


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--resume"], "needs the output"),
        (["--report", "modèles 1/00.pdb"], "will not write over"),
        (["--csv", "x", "--report", "x"], "will not write over"),
        (["--annotate", "modèles 1"], "holds the models"),
        (["modèles 1/00.pdb", "--annotate", "modèles 1/"], "holds the models"),
        (["--annotate", "modèles 1/00.pdb/notes"], "cannot write"),
    ],
)
def test_outputs_that_cannot_work_are_refused_before_scoring(monkeypatch, capsys, options, cause):
    scored = count_scores(monkeypatch)
    assert main(["score", "modèles 1", *options]) == 1
    assert cause in capsys.readouterr().err
    assert not scored


def test_an_archive_cannot_write_outside_the_folder_or_over_a_users_file():
    with zipfile.ZipFile("in.zip", "w") as archive:
        for name in ("../../out.pdb", "/abs/out.pdb", "mine.pdb"):
            archive.writestr(name, GOOD.read_text())
    Path("deep/notes").mkdir(parents=True)
    Path("deep/notes/mine.pdb").write_text("the user's")
    for _ in range(2):
        assert main(["score", "in.zip", "--annotate", "deep/notes"]) == 0
    assert {path.name for path in Path().iterdir()} == {"deep", "in.zip", "modèles 1"}
    names = {path.stem for path in Path("deep").rglob("*.pdb")}
    assert names == {"out", "out_2", "mine", "mine_2"}
    assert Path("deep/notes/mine.pdb").read_text() == "the user's"


def test_copies_inside_the_scored_folder_are_not_scored_again():
    Path("modèles 1/notes").mkdir()
    shutil.copy(GOOD, "modèles 1/notes/mine.pdb")
    for _ in range(2):
        main(["score", "modèles 1", "--annotate", "modèles 1/notes", "--csv", "s.csv"])
    assert Path("s.csv").read_text().count("\n") == 14
