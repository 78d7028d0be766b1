"""The one colour scale of quality: red for poor, blue for good, and readable with colour blindness."""

import numpy as np

# ColorBrewer's RdYlBu (Cynthia Brewer, Pennsylvania State University), at these qualities.
ANCHORS = (0.2, 0.35, 0.5, 0.65, 0.8)
ANCHOR_COLOURS = (
    np.array([(215, 25, 28), (253, 174, 97), (255, 255, 191), (171, 217, 233), (44, 123, 182)]) / 255
)
UNSCORED = (0.6, 0.6, 0.6)


def quality_colours(quality: np.ndarray) -> np.ndarray:
    """(N, 3) RGB from 0 to 1."""
    return np.column_stack([np.interp(quality, ANCHORS, channel) for channel in ANCHOR_COLOURS.T])
