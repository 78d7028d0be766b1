"""Which of PyMOL's objects a selection means."""

from typing import Any

from pymol import CmdException

from qacore.errors import InputError

from . import ledger


def selected_objects(selection: str, cmd: Any) -> list[str]:
    """The inspector's copies count only if nothing else is selected."""
    try:
        cmd.count_atoms(f"({selection})")
    except CmdException as error:
        raise InputError(f"{selection!r} is not a valid selection") from error
    names, made = cmd.get_object_list(f"({selection})") or [], ledger.made(cmd)
    return [name for name in names if name not in made] or names


def shown_state(name: str, cmd: Any) -> int:
    return max(min(cmd.get_setting_int("state", name), cmd.count_states(f"%{name}")), 1)
