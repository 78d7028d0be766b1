"""Rank predicted protein models, and see where each is wrong."""

from typing import TYPE_CHECKING, Any

from qacore.errors import InputError

if TYPE_CHECKING:
    from qacore.api import GradCam, Score, Structure, compare, gradcam, read, score, voxelize

__version__ = "0.1.0"
__all__ = ["GradCam", "InputError", "Score", "Structure", "compare", "gradcam", "read", "score", "voxelize"]


def __getattr__(name: str) -> Any:
    """Import torch on first use, so that PyMOL and `--help` start without it."""
    if name not in __all__:
        raise AttributeError(f"module 'qacore' has no attribute {name!r}")
    from qacore import api

    return getattr(api, name)
