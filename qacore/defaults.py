"""Defaults that the interfaces show before torch is imported."""

MODELS = ("local", "3dcnn")
MODEL = "local"
POSES = 90
MAX_POSES = 100_000
GRADCAM_LAYER = 10
