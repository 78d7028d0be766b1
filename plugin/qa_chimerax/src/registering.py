"""The commands' arguments. This module needs nothing but ChimeraX, so it can say that qacore is missing."""

from importlib.util import find_spec
from typing import Any

from chimerax.atomic import AtomsArg
from chimerax.core.commands import (
    CmdDesc,
    EnumOf,
    PositiveFloatArg,
    PositiveIntArg,
    SaveFileNameArg,
    SaveFolderNameArg,
    StringArg,
    register,
)
from chimerax.core.errors import UserError

_NETWORK = {"model": StringArg, "device": StringArg}
_STORE = {"store": EnumOf(["b"])}
_QUALITY = _NETWORK | _STORE | {"poses": PositiveIntArg, "palette": StringArg}
_MAPS = {"level": PositiveFloatArg, "export": SaveFolderNameArg}
_KEYWORDS = {
    "score": _QUALITY | {"reference": AtomsArg},
    "gradcam": _QUALITY | _MAPS | {"layer": PositiveIntArg, "map": EnumOf(["surface", "volume"])},
    "density": _MAPS | {"channels": StringArg},
    "classify": _NETWORK,
    "sensitivity": _NETWORK
    | _STORE
    | {
        "by": StringArg,
        "remove": AtomsArg,
        "change": StringArg,
        "window": PositiveIntArg,
        "plot": SaveFileNameArg,
    },
    "restore": {},
}


def register_command(name: str, synopsis: str, logger: Any) -> None:
    word = name.removeprefix("qa ")

    def run(session: Any, atoms: Any = None, **options: Any) -> Any:
        if not find_spec("qacore") or not find_spec("torch"):
            raise UserError(
                "ChimeraX's Python lacks qacore. In qacore's checkout, run: chimerax -m pip install ."
            )
        from qacore.errors import InputError

        from . import commands

        try:
            return getattr(commands, word)(session, atoms, **options)
        except InputError as error:
            raise UserError(str(error)) from None

    description = CmdDesc(
        optional=[("atoms", AtomsArg)], keyword=list(_KEYWORDS[word].items()), synopsis=synopsis
    )
    register(name, description, run, logger=logger)
