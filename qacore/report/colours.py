"""Colour scales. The default is readable with colour blindness, and every interface shares it."""

from dataclasses import dataclass

import numpy as np

from qacore.errors import check_choice

UNSCORED = "#999999"


@dataclass(frozen=True)
class Scale:
    name: str
    anchors: tuple[float, ...]  # ascending values from 0 to 1; two close ones make the edge of a band
    colours: tuple[str, ...]
    ends: tuple[str, str]  # the colours of the low and the high end, in words
    meanings: tuple[str, str] = ("poor", "good")

    def rgb(self, values: np.ndarray) -> np.ndarray:
        """(..., 3) from 0 to 1, and grey for NaN."""
        table = np.array([as_rgb(colour) for colour in self.colours])
        mixed = np.stack([np.interp(values, self.anchors, channel) for channel in table.T], axis=-1)
        return np.where(np.isnan(values)[..., None], as_rgb(UNSCORED), mixed)

    @property
    def legend(self) -> str:
        (low, high), (bad, good) = self.ends, self.meanings
        return f"{low.capitalize()} is {bad}, {high} is {good}, grey is not scored."


def as_rgb(colour: str) -> list[float]:
    return [channel / 255 for channel in bytes.fromhex(colour[1:])]


# The default and the sensitivity scale are ColorBrewer's RdYlBu and RdPu (Cynthia Brewer, Penn State).
DEFAULT = Scale(
    "default",
    (0.2, 0.35, 0.5, 0.65, 0.8),
    ("#d7191c", "#fdae61", "#ffffbf", "#abd9e9", "#2c7bb6"),
    ("red", "blue"),
)
_RAINBOW = Scale(
    "rainbow",
    (0, 0.25, 0.5, 0.75, 1),
    ("#ff0000", "#ffff00", "#00ff00", "#00ffff", "#0000ff"),
    ("red", "blue"),
)
_ALPHAFOLD = Scale(
    "alphafold",
    (0, 0.4999, 0.5, 0.6999, 0.7, 0.8999, 0.9, 1),
    ("#ff7d45", "#ff7d45", "#ffdb13", "#ffdb13", "#65cbf3", "#65cbf3", "#0053d6", "#0053d6"),
    ("orange", "dark blue"),
)
PALETTES = {scale.name: scale for scale in (DEFAULT, _RAINBOW, _ALPHAFOLD)}
SENSITIVITY = Scale(
    "sensitivity",
    (0, 0.1, 0.35, 1),
    ("#fff7f3", "#fcc5c0", "#f768a1", "#ae017e"),
    ("white", "magenta"),
    ("ignored", "decisive"),
)


def quality_scale(palette: str) -> Scale:
    check_choice("palette", palette, PALETTES)
    return PALETTES[palette]
