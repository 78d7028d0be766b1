"""The commands. Their docstrings are PyMOL's help text."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from pymol import CmdException, cmd

from qacore import defaults
from qacore.errors import InputError

if TYPE_CHECKING:
    from .scoring import ObjectScore


def qa_score(
    selection: str = "all",
    model: str = defaults.MODEL,
    state: int = -1,
    poses: int = defaults.POSES,
    reference: str = "",
    store: str = "",
    device: str = "auto",
    quiet: int = 1,
    *,
    _self: Any = cmd,
) -> list["ObjectScore"]:
    """
    DESCRIPTION

        Ranks protein models, and colours each from red (poor) to blue (good).
        qa_restore puts your colours back.

    USAGE

        qa_score [ selection [, model [, state [, poses [, reference [, store [, device ]]]]]]]

    ARGUMENTS

        selection = atoms to score; each object is one model {default: all}

        model = local (estimates lDDT for each residue), 3dcnn (estimates GDT_TS,
        and colours by Grad-CAM) or a weight file {default: local}

        state = a state, 0 for every state, or -1 for the one shown {default: -1}

        poses = random poses that 3dcnn averages {default: 90}

        reference = an object, selection or file with the native structure, to
        add the true GDT_TS, TM-score and lDDT {default: none}

        store = b to write 100 x quality into the B-factors, for good {default: none}

        device = cpu, cuda or mps {default: the best one present}

    EXAMPLE

        qa_score model_*, reference=native

    SEE ALSO

        qa_gradcam, qa_restore
    """
    from .scoring import score_selection

    options = {"model": model, "poses": _integer(poses, "poses"), "device": device}
    return score_selection(
        selection, _integer(state, "state"), reference, store, _integer(quiet, "quiet"), _self, options
    )


def qa_gradcam(
    selection: str = "all",
    layer: int = defaults.GRADCAM_LAYER,
    poses: int = defaults.POSES,
    model: str = "3dcnn",
    state: int = -1,
    store: str = "",
    device: str = "auto",
    quiet: int = 1,
    *,
    _self: Any = cmd,
) -> list["ObjectScore"]:
    """
    DESCRIPTION

        Scores with the 3DCNN, and colours atoms by Grad-CAM: red where the
        network finds grounds for a worse score, blue where it finds none.
        All models share one scale. qa_restore puts your colours back.

    USAGE

        qa_gradcam [ selection [, layer [, poses [, model [, state [, store [, device ]]]]]]]

    ARGUMENTS

        layer = the layer to explain, from 1 to 27; later ones are coarser {default: 10}

        model = 3dcnn, or a weight file of that network {default: 3dcnn}

        The others are those of qa_score.

    SEE ALSO

        qa_score, qa_restore
    """
    from qacore.models.loading import load_3dcnn

    from .scoring import score_selection

    load_3dcnn(model, device)
    options = {
        "model": model,
        "poses": _integer(poses, "poses"),
        "layer": _integer(layer, "layer"),
        "device": device,
    }
    return score_selection(
        selection, _integer(state, "state"), "", store, _integer(quiet, "quiet"), _self, options
    )


def qa_restore(selection: str = "all", quiet: int = 1, *, _self: Any = cmd) -> int:
    """
    DESCRIPTION

        Puts back the colours that qa_score or qa_gradcam replaced, and removes
        the colour bar once nothing uses it.

    USAGE

        qa_restore [ selection ]
    """
    from .painting import restore
    from .selection import selected_objects

    selected_objects(selection, _self)
    count = restore(f"({selection})", _self)
    if not _integer(quiet, "quiet"):
        print(f" qa_restore: restored the colours of {count} atoms")
    return count


def register() -> None:
    models = [lambda: cmd.Shortcut(list(defaults.MODELS)), "model", ", "]
    for command in (qa_score, qa_gradcam, qa_restore):
        cmd.extend(command.__name__, _for_command_line(command))
        cmd.auto_arg[0][command.__name__] = cmd.auto_arg[0]["zoom"]
    cmd.auto_arg[1]["qa_score"] = models


def _for_command_line(command: Callable[..., Any]) -> Callable[..., Any]:
    """PyMOL prints a CmdException as one line, and any other as a traceback."""

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> Any:
        try:
            return command(*arguments, **options)
        except InputError as error:
            raise CmdException(f"{command.__name__}: {error}") from None

    return run


def _integer(value: int | str, name: str) -> int:
    """PyMOL's command line passes every argument as text."""
    try:
        return int(value)
    except ValueError:
        raise InputError(f"{name} must be a whole number, not {value!r}") from None
