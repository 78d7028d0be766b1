"""The report: one HTML page with no scripts and no outside files."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from qacore import __version__
from qacore.files import write_text
from qacore.report.colours import UNSCORED, Scale
from qacore.report.regions import worst_regions
from qacore.report.tables import NATIVE_COLUMNS, Residues, Row, Scored, ranked_groups, short_names
from qacore.structure.matching import MAX_ALIGNMENT_CELLS, align

_TICKS = 10


def write_page(path: Path, scored: Sequence[Scored], scale: Scale) -> None:
    rows = [row for row, _ in scored]
    residues = {id(row): profile for row, profile in scored if profile}
    groups = [_group(group, [residues[id(row)] for row in group], scale) for group in ranked_groups(rows)]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qacore.report", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        groups=groups,
        failed=[row for row in rows if row.quality is None],
        scale=scale,
        stops=list(zip(scale.anchors, scale.colours, strict=True)),
        grey=UNSCORED,
        version=__version__,
    )
    write_text(path, page.encode(errors="replace").decode())


def _group(rows: list[Row], profiles: list[Residues], scale: Scale) -> dict[str, Any]:
    leader = max(profiles, key=lambda profile: len(profile.kind))
    heat = np.full((len(rows), len(leader.kind)), np.nan, np.float32)
    for line, profile in zip(heat, profiles, strict=True):
        ours, theirs = _columns(profile, leader)
        line[theirs] = profile.quality[ours]
    picture = io.BytesIO()
    Image.fromarray((255 * scale.rgb(heat)).round().astype(np.uint8)).save(picture, "png")
    models = [
        {
            "row": row,
            "name": name,
            "regions": worst_regions(profile),
            "ticks": _ticks(profile),
            "line": _steps(profile.quality),
        }
        for row, profile, name in zip(rows, profiles, short_names(rows), strict=True)
    ]
    return {
        "models": models,
        "extras": [name for name in NATIVE_COLUMNS if any(getattr(row, name) is not None for row in rows)],
        "partial": len({row.sequences for row in rows}) > 1,
        "heat": base64.b64encode(picture.getvalue()).decode(),
        "ticks": _ticks(leader),
    }


def _steps(quality: np.ndarray) -> str:
    """An SVG path with a step for each residue, in a box that is 100 high."""
    heights = np.rint(100 - 100 * quality).astype(int).tolist()
    return f"M0 {heights[0]}" + "".join(f"V{height}h1" for height in heights)


def _columns(profile: Residues, leader: Residues) -> tuple[np.ndarray, np.ndarray]:
    """The residues of a model that have a column in the heat map, and those columns."""
    a, b = profile.kind, leader.kind
    if np.array_equal(a, b):
        return np.arange(len(a)), np.arange(len(a))
    if len(a) * len(b) > MAX_ALIGNMENT_CELLS:
        return np.arange(0), np.arange(0)
    i, j = align(a, b, np.diff(leader.number) == 1)
    return i[a[i] == b[j]], j[a[i] == b[j]]


def _ticks(profile: Residues) -> list[tuple[float, str]]:
    """Where, in percent, to write which residue's number."""
    return [(round(100 * (row + 0.5) / len(profile.kind), 2), text) for row, text in profile.ticks(_TICKS)]
