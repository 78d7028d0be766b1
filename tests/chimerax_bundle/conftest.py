"""A session of UCSF's GUI-less ChimeraX library, with the bundle built, unpacked and registered."""

import collections
import collections.abc
import shutil
import subprocess
import sys
import types
import zipfile
from email.parser import Parser

import pytest
from helpers import ROOT


class Log:
    excludes_other_logs = False

    def __init__(self):
        self.messages = []

    def log(self, level, message, image_info=None, is_html=False):
        self.messages.append((message, is_html))
        return True

    def status(self, *arguments):
        return True


class NoGui:
    is_gui = has_graphics = False

    def __init__(self, session):
        pass

    def thread_safe(self, work, *arguments, **options):
        work(*arguments, **options)


@pytest.fixture(scope="session")
def application(tmp_path_factory):
    collections.Mapping, collections.MutableMapping = collections.abc.Mapping, collections.abc.MutableMapping
    import chimerax.core

    chimerax.core.nogui = sys.modules["chimerax.core.nogui"] = types.SimpleNamespace(UI=NoGui)
    from chimerax import atomic, std_commands
    from chimerax.core import attributes, core_settings, session, undo
    from chimerax.core.logger import HtmlLog

    made = session.Session("test", minimal=False)
    made.ui, made.log = NoGui(made), type("HtmlRecorder", (Log, HtmlLog), {})()
    made.logger.add_log(made.log)
    core_settings.init(made)
    attributes.RegAttrManager(made)
    made.undo = undo.Undo(made, first=True)
    atomic.initialize_atomic(made)
    std_commands.register_commands(made)
    register_bundle(made, tmp_path_factory.mktemp("bundle"))
    return made


def register_bundle(session, folder):
    """As the toolshed does: one command for each line of the wheel's metadata."""
    import chimerax

    shutil.copytree(ROOT / "plugin" / "qa_chimerax", folder, dirs_exist_ok=True)
    code = "from chimerax.bundle_builder import cx_pep517; cx_pep517.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("dist/*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    chimerax.__path__.append(str(folder / "site" / "chimerax"))
    from chimerax.qacore import bundle_api

    for line in Parser().parsestr(next(folder.glob("site/*/METADATA")).read_text()).get_all("Classifier"):
        if line.startswith("ChimeraX :: Command"):
            name, _, synopsis = line.split(" :: ")[2:]
            bundle_api.register_command(
                None, types.SimpleNamespace(name=name, synopsis=synopsis), session.logger
            )


@pytest.fixture
def session(application):
    yield application
    application.models.close(application.models.list())
    application.log.messages.clear()
