"""qacore's commands for PyMOL. Importing this package registers them; torch loads with the first one used."""

from . import requirements
from .registering import add_menu_entry, register

SOURCE = globals().get("SOURCE", "")  # what to give pip for qacore; the installer and the zip fill it in
__all__ = [
    "qa_classify", "qa_density", "qa_gradcam", "qa_inspect", "qa_next", "qa_previous", "qa_restore", "qa_score",
    "qa_sensitivity", "qa_show",
]  # fmt: skip

if _advice := requirements.advice(SOURCE):
    globals().update({name: requirements.refusal(_advice) for name in __all__})
else:
    from .commands import qa_classify, qa_density, qa_gradcam, qa_restore, qa_score, qa_sensitivity
    from .inspector.commands import qa_inspect, qa_next, qa_previous, qa_show

register({name: globals()[name] for name in __all__})
add_menu_entry()


def __init_plugin__(app: object = None) -> None:
    """Called by PyMOL's Plugin Manager, once there is a menu."""
    add_menu_entry()
