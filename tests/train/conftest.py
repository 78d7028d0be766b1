import pytest
from helpers import part

from qacore.cli import main
from qacore.structure.io import pdb_text


@pytest.fixture(scope="session")
def natives(tmp_path_factory, native):
    """Three small stand-ins for unrelated proteins."""
    folder = tmp_path_factory.mktemp("natives")
    for start in (0, 60, 120):
        (folder / f"t{start}.pdb").write_text(pdb_text(part(native, start, start + 42)))
    return folder


@pytest.fixture(scope="session")
def dataset(tmp_path_factory, natives):
    folder = tmp_path_factory.mktemp("made") / "decoys"
    assert main(["decoys", str(natives), "--out", str(folder), "--count", "4"]) == 0
    return folder
