"""Rank predicted protein models, and see where each is wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qacore.errors import InputError

if TYPE_CHECKING:
    from qacore.api import GradCam, Score, Structure, compare, gradcam, read, score, voxelize
    from qacore.classifying import Classification, Sensitivity, classify, sensitivity

__version__ = "0.2.0"
__all__ = [
    "Classification", "GradCam", "InputError", "Score", "Sensitivity", "Structure",
    "classify", "compare", "gradcam", "read", "score", "sensitivity", "voxelize",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Import torch on first use, so that PyMOL and `--help` start without it."""
    if name not in __all__:
        raise AttributeError(f"module 'qacore' has no attribute {name!r}")
    return getattr(import_module("qacore.api"), name, None) or getattr(
        import_module("qacore.classifying"), name
    )
