import tarfile

import pytest
from helpers import NATIVE, SHARED, part

import qacore


@pytest.fixture(scope="session")
def native():
    return qacore.read(NATIVE)


@pytest.fixture(scope="session")
def small(native):
    return part(native, 0, 45)


@pytest.fixture(scope="session")
def test_decoys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    with tarfile.open(SHARED / "decoys_test.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "decoys_test"
