"""The product as pip installs it, run away from the checkout. Its dependencies are this environment's."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from helpers import GOOD, ROOT

import qacore

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
SCRIPT = """
import qa_pymol, qacore.samples, pathlib
cmd.load(str(pathlib.Path(qacore.samples.__file__).parent / "1tii_A" / "01_close.pdb"))
print("from", qa_pymol.__file__, qacore.samples.__file__)
print("scores", round(qa_pymol.qa_score()[0].quality, 3), qa_pymol.qa_classify()[0].label, end=" ")
print(qa_pymol.qa_inspect().summary())
"""


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the files that git would carry, as they are now."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    folder = tmp_path_factory.mktemp("clone")
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in filter(lambda name: (ROOT / name).exists(), listed.splitlines()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for step in ("init -q", "add -A", "-c user.name=test -c user.email=test@example.org commit -qm test"):
        subprocess.run(["git", *step.split()], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_installed_copy_has_all_it_needs(clone, tmp_path, form):
    source, site = f"git+{clone.as_uri()}", tmp_path / "site"
    if form == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, clone], check=True)
        source = next(tmp_path.glob("*.whl"))
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, source], check=True)
    for package, folder in (("qacore", ROOT / "qacore"), ("qa_pymol", ROOT / "plugin" / "qa_pymol")):
        files = [path for path in folder.rglob("*.*") if "__pycache__" not in path.parts]
        assert [path for path in files if not (site / package / path.relative_to(folder)).exists()] == []

    def run(*command):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    samples, quality = run(site / "bin" / "qacore", "samples").strip(), f"{qacore.score(GOOD).quality:.3f}"
    assert samples.startswith(str(site))
    assert re.search(
        rf"{quality} .*01_close", run(site / "bin" / "qacore", "score", samples, "--report", "r.html")
    )
    (tmp_path / "try.py").write_text(SCRIPT)
    output = run(sys.executable, "-m", "pymol", "-ckqy", "try.py")
    assert f"scores {float(quality)} unknown 01_close: quality {quality}" in output
    assert output.count(str(site)) == 2
