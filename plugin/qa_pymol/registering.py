"""Making the functions into PyMOL commands, with completion and a menu entry."""

import sys
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from pymol import CmdException, cmd

MENU_ENTRY = "qacore: inspect models"
_TAKE_SELECTIONS = ("qa_score", "qa_gradcam", "qa_density", "qa_classify", "qa_sensitivity", "qa_restore")


def register(commands: Mapping[str, Callable[..., Any]]) -> None:
    for name, command in commands.items():
        cmd.extend(name, _for_command_line(name, command))
    for name in _TAKE_SELECTIONS:
        cmd.auto_arg[0][name] = cmd.auto_arg[0]["zoom"]
    if defaults := sys.modules.get("qacore.defaults"):
        for name, words in (
            ("qa_score", defaults.MODELS),
            ("qa_classify", defaults.CLASSIFIERS),
            ("qa_sensitivity", defaults.CLASSIFIERS),
        ):
            cmd.auto_arg[1][name] = [cmd.Shortcut(list(words)), "model", ", "]


def _for_command_line(name: str, command: Callable[..., Any]) -> Callable[..., Any]:
    """PyMOL prints a CmdException as one line, and any other as a traceback."""

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> Any:
        try:
            return command(*arguments, **options)
        except ValueError as error:
            if type(error).__name__ != "InputError":  # known by name, as qacore may be missing
                raise
            raise CmdException(f"{name}: {error}") from None

    return run


def main_window() -> Any:
    """PyMOL's Qt window, or None."""
    return getattr(sys.modules.get("pmg_qt.pymol_qt_gui"), "window", None)


def add_menu_entry() -> None:
    def add() -> None:
        menus = main_window().menudict
        menu = menus.get("PluginQt") or menus.get("Plugin")
        if menu and MENU_ENTRY not in [action.text() for action in menu.actions()]:
            menu.addAction(MENU_ENTRY, lambda: cmd.do("qa_inspect"))

    if main_window():
        cmd._call_in_gui_thread(add)
