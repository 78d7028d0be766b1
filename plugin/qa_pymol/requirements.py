"""What to tell a user whose PyMOL has a Python without qacore. This module needs nothing but PyMOL."""

import shlex
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import NoReturn

from pymol import CmdException

_NEEDED = ("qacore", "torch", "gemmi", "numba", "safetensors", "scipy", "tqdm")


def advice(source: str) -> str:
    """The command that installs what is missing, or "" if nothing is. `source` is where qacore comes from."""
    if sys.version_info < (3, 10):  # noqa: UP036 (this is PyMOL's Python, not ours)
        return f"qacore needs Python 3.10 or later, and this PyMOL has {sys.version.split()[0]}: use a newer PyMOL"
    if not (missing := [name for name in _NEEDED if not find_spec(name)]):
        return ""
    wanted = [source or "."] if "qacore" in missing else missing
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    where = " in qacore's checkout" * (wanted == ["."])
    return (
        f"PyMOL's Python lacks {', '.join(missing)}. Run this in a terminal{where}, then restart PyMOL:\n"
        f"    {join([sys.executable, '-m', 'pip', 'install', *wanted])}"
    )


def refusal(message: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: object, **options: object) -> NoReturn:
        raise CmdException(message)

    refuse.__doc__ = message
    return refuse
