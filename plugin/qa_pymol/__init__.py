"""qacore's commands for PyMOL. Importing this package registers them; torch loads with the first one used."""

from .commands import qa_gradcam, qa_restore, qa_score, register

__all__ = ["qa_gradcam", "qa_restore", "qa_score"]

register()


def __init_plugin__(app: object = None) -> None:
    """Called by PyMOL's Plugin Manager. The import has already done the work."""
