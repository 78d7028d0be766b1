"""Adding the commands to PyMOL, by a start-up file of their own or as a zip for the Plugin Manager."""

import json
import os
import re
import zipfile
from importlib import metadata, util
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from qacore.errors import InputError
from qacore.files import replacing, write_text, writing

ZIP = Path("qa_pymol.zip")
# Loaded by its path, so that it can say what is missing where PyMOL has a Python of its own.
_LOADER = """# qacore: begin. `qacore plugin uninstall` removes these lines.
import importlib.util as _util, sys as _sys
if "qa_pymol" not in _sys.modules:
    _spec = _util.find_spec("qa_pymol") or _util.spec_from_file_location("qa_pymol", {init})
    _sys.modules["qa_pymol"] = qa_pymol = _util.module_from_spec(_spec)
    qa_pymol.SOURCE = {source}
    _spec.loader.exec_module(qa_pymol)
# qacore: end
"""
_BLOCK = re.compile(rb"# qacore: begin.*?# qacore: end\r?\n?", re.DOTALL)
_NAME = "pymolrc-qacore.py"


def install() -> str:
    """PyMOL runs every `.pymolrc*` of the first folder that has any start-up file, or else every `pymolrc*`.

    So the new file joins the user's, under the same prefix, and hides none of them.
    """
    uninstall()
    places = [(folder, dot) for folder in _folders() for dot in (".", "")]
    folder, dot = next(
        (place for place in places if any(place[0].glob(f"{place[1]}pymolrc*"))), (Path.home(), "")
    )
    path = folder / f"{dot}{_NAME}"
    loader = _LOADER.format(init=ascii(str(_plugin() / "__init__.py")), source=ascii(_source()))
    with writing(path):
        kept = path.read_bytes().decode(errors="surrogateescape") if path.exists() else ""
    write_text(path, loader + kept)
    return f"Wrote {path}. PyMOL has the commands from its next start."


def uninstall() -> str:
    """Lines that the user added to the file stay."""
    changed = []
    for path in (path for folder in _folders() for path in folder.glob(f"*{_NAME}")):
        rest, found = _BLOCK.subn(b"", path.read_bytes())
        if rest.strip():
            write_text(path, rest.decode(errors="surrogateescape"))
        else:
            path.unlink()
        changed += [str(path)] * bool(found)
    return (
        f"Took the commands out of {', '.join(changed)}." if changed else "The commands were not installed."
    )


def pack() -> str:
    plugin = _plugin()
    with replacing(ZIP) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(plugin.rglob("*.py")):
            text = path.read_text("utf-8").replace('globals().get("SOURCE", "")', ascii(_source()))
            archive.writestr(path.relative_to(plugin.parent).as_posix(), text)
    return f"Wrote {ZIP}. In PyMOL, choose it under Plugin > Plugin Manager > Install New Plugin."


def _folders() -> list[Path]:
    """Where PyMOL looks for start-up files, in order."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME", Path.home() / ".config"))
    site = [Path(os.environ["PYMOL_PATH"])] if os.environ.get("PYMOL_PATH") else []
    return [Path.home(), *site, settings / "pymol"]


def _plugin() -> Path:
    spec = util.find_spec("qa_pymol")
    if not spec or not spec.origin:
        raise InputError("qa_pymol is not installed: install qacore with pip")
    return Path(spec.origin).parent


def _source() -> str:
    """What pip installed this copy of qacore from, or "" if it does not say."""
    texts = (found.read_text("direct_url.json") for found in metadata.distributions(name="qacore"))
    record = json.loads(next(filter(None, texts), "{}"))
    url = record.get("url", "")
    if "vcs_info" in record:
        return f"git+{url}"
    return url2pathname(urlparse(url).path) if url.startswith("file:") else url
