"""Defaults that the interfaces show before torch is imported."""

MODELS = ("local", "3dcnn")
MODEL = "local"
POSES = 90
MAX_POSES = 100_000
GRADCAM_LAYER = 10
CLASSIFIERS = ("ras-isoform", "ras-family")
CLASSIFIER = "ras-isoform"
SCANS = ("residue", "window", "element")
CHANGES = ("remove", "displace", "retype")
WINDOW = 5
PALETTES = ("default", "rainbow", "alphafold")
LEVEL = 0.5
MAP_STYLES = ("surface", "volume")
