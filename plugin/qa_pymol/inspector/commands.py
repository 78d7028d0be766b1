"""The inspector's commands. They work with or without the panel."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pymol import cmd

from qacore import defaults
from qacore.errors import InputError, attempt

from ..arguments import integer
from ..registering import main_window

if TYPE_CHECKING:
    from .inspection import Inspection

_open: dict[Any, "Inspection"] = {}  # for each instance of PyMOL


def qa_inspect(
    source: str = "",
    model: str = defaults.MODEL,
    reference: str = "",
    poses: int = defaults.POSES,
    device: str = "auto",
    quiet: int = 1,
    *,
    _self: Any = cmd,
) -> "Inspection":
    """
    DESCRIPTION

        Opens the inspector, which ranks many models and shows them one at a
        time, superposed. It shows copies: your objects are only hidden, until
        you close it. With no window, it scores them all and prints the ranking.

    USAGE

        qa_inspect [ source [, model [, reference [, poses [, device ]]]]]

    ARGUMENTS

        source = a folder, archive, file or selection {default: the loaded objects}

        reference = an object or file with the native structure {default: the
        folder's native.pdb, if it has one}

        The others are those of qa_score.

    SEE ALSO

        qa_next, qa_previous, qa_show, qa_restore
    """
    from .inspection import Inspection

    def start() -> Inspection:
        inspection = _open.get(_self) or Inspection(_self)
        inspection.open(
            str(source), reference, {"model": model, "poses": integer(poses, "poses"), "device": device}
        )
        _open[_self] = inspection
        if main_window() and not inspection.panel:
            from .panel import Panel

            inspection.panel = Panel(inspection, main_window(), lambda: close_inspector(_self))
        return inspection

    inspection = _in_gui_thread(start, _self)
    if not inspection.panel:
        inspection.wait()
        if not integer(quiet, "quiet"):
            print(inspection.ranking())
    return inspection


def qa_next(step: int = 1, quiet: int = 1, *, _self: Any = cmd) -> str:
    """
    DESCRIPTION

        Shows the inspector's next model, in the table's order.

    USAGE

        qa_next [ step ]
    """
    return _drive(lambda inspection: inspection.step(integer(step, "step")), quiet, _self)


def qa_previous(step: int = 1, quiet: int = 1, *, _self: Any = cmd) -> str:
    """
    DESCRIPTION

        Shows the inspector's previous model, in the table's order.

    USAGE

        qa_previous [ step ]
    """
    return qa_next(-integer(step, "step"), quiet, _self=_self)


def qa_show(
    which: str = "", by: str = "", beside: str = "", palette: str = "", quiet: int = 1, *, _self: Any = cmd
) -> str:
    """
    DESCRIPTION

        Chooses what the inspector shows. What you leave out stays as it is.

    USAGE

        qa_show [ which [, by [, beside [, palette ]]]]

    ARGUMENTS

        which = a row of the table, from 1, or a model's name

        by = quality, gradcam, sensitivity, plddt or true (the true lDDT)

        beside = a second model to show beside it, or none

        palette = default, rainbow or alphafold

    EXAMPLE

        qa_show 1, by=gradcam, beside=2
    """

    def choose(inspection: "Inspection") -> None:
        changes: dict[str, Any] = {name: value for name, value in (("by", by), ("palette", palette)) if value}
        if which:
            changes["item"] = inspection.find(str(which))
        if beside:
            changes["beside"] = None if beside == "none" else inspection.find(str(beside))
        inspection.choose(**changes)

    return _drive(choose, quiet, _self)


def close_inspector(cmd: Any) -> None:
    """Also clears up after an inspector that was saved in a session."""
    from .stage import clear_stage

    if inspection := _open.pop(cmd, None):
        _in_gui_thread(inspection.close, cmd)
    clear_stage(cmd)


def _drive(action: Callable[["Inspection"], None], quiet: int, cmd: Any) -> str:
    """Act on the open inspector, and return the name of the model on view."""
    if cmd not in _open:
        raise InputError("the inspector is not open: run qa_inspect first")
    inspection = _open[cmd]
    _in_gui_thread(lambda: action(inspection), cmd)
    if not inspection.panel:
        inspection.wait()
    if not integer(quiet, "quiet"):
        print(inspection.summary())
    return inspection.view.item.name if inspection.view.item else ""


def _in_gui_thread(work: Callable[[], Any], cmd: Any) -> Any:
    if isinstance(result := cmd._call_in_gui_thread(lambda: attempt(work)), InputError):
        raise result
    return result
