import os
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import GOOD, ROOT
from pymol_helpers import pymol

from qacore.cli import main

PRESENT = "print('has commands:', 'qa_inspect' in cmd.keyword)"
HIDE = "import sys; sys.modules['{}'] = None"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "my home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "my home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "my home"


@pytest.mark.parametrize("name", [None, ".pymolrc", "pymolrc.pml", ".config/pymol/pymolrc"])
def test_installing_and_undoing_leave_the_users_start_up_file_working(home, name):
    if name:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("print('mine', 'ran')")
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    for _ in range(2):
        assert main(["plugin", "install"]) == 0
    output = pymol(PRESENT, flags="-cq")
    assert "has commands: True" in output
    assert output.count("mine ran") == bool(name)
    assert main(["plugin", "uninstall"]) == 0
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before
    assert "has commands: False" in pymol(PRESENT, flags="-cq")


def test_lines_added_to_our_file_survive(home):
    main(["plugin", "install"])
    [path] = home.iterdir()
    path.write_text(path.read_text() + "cmd.bg_color('white')\n")
    main(["plugin", "install"])
    main(["plugin", "uninstall"])
    assert path.read_text() == "cmd.bg_color('white')\n"


@pytest.mark.parametrize(("missing", "wanted"), [(None, None), ("torch", "torch"), ("qacore", ROOT)])
def test_the_zip_works_under_another_name_or_says_what_to_run(missing, wanted):
    assert main(["plugin", "zip"]) == 0
    with zipfile.ZipFile("qa_pymol.zip") as archive:
        archive.extractall("startup")
    output = pymol(
        HIDE.format("qa_pymol"),
        HIDE.format(missing),
        f"import pmg_tk.startup; pmg_tk.startup.__path__.append({str(Path('startup').resolve())!r})",
        "import pmg_tk.startup.qa_pymol",
        f"load {GOOD}",
        "qa_inspect",
        env={**os.environ},
    )
    assert (f"{sys.executable} -m pip install {wanted}\n" if missing else "01_close: quality 0.") in output
    assert "Traceback" not in output
