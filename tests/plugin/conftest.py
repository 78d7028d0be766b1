import pytest
import qa_pymol
from helpers import BAD, GOOD
from pymol import cmd


@pytest.fixture
def empty_pymol():
    cmd.reinitialize()
    yield
    qa_pymol.qa_restore()


@pytest.fixture
def two_models(empty_pymol):
    cmd.load(GOOD, "good")
    cmd.load(BAD, "bad")
    cmd.spectrum("count", "rainbow", "good")
    cmd.alter("all", "b = index / 10")
