"""The panel's plots: values along the chain, and the funnel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from pymol.Qt import QtCore

from qacore.report.colours import Scale
from qacore.report.tables import Residues

from .items import Item

_INK, _ACCENT = "#333333", "#e66100"


class _Plot(pg.PlotWidget):
    def __init__(self) -> None:
        super().__init__(background="white", enableMenu=False)
        self.setMinimumHeight(130)
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(_INK)
            self.getAxis(side).setTextPen(_INK)
            self.getAxis(side).enableAutoSIPrefix(False)


class ResiduePlot(_Plot):
    """Drag to pan, scroll to zoom, and click to pick a residue."""

    picked = QtCore.Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setMouseEnabled(x=True, y=False)
        self.setYRange(0, 1, padding=0.02)
        self.strip = pg.ImageItem(axisOrder="row-major")
        self.truth = pg.PlotCurveItem(
            pen=pg.mkPen("#000000", style=QtCore.Qt.PenStyle.DotLine), connect="finite"
        )
        self.curve = pg.PlotCurveItem(pen=pg.mkPen("#000000"), connect="finite", antialias=True)
        self.marks = pg.ScatterPlotItem(size=9, pen="#000000", brush=_ACCENT)
        for item in (self.strip, self.truth, self.curve, self.marks):
            self.addItem(item)
        self.residues: Residues | None = None
        self.scene().sigMouseClicked.connect(self._clicked)

    def show_residues(self, residues: Residues | None, truth: np.ndarray | None, scale: Scale) -> None:
        values = residues.quality if residues else np.full(1, np.nan)
        count, resized = len(values), not self.residues or len(self.residues.quality) != len(values)
        self.residues = residues
        pale = 0.35 + 0.65 * scale.rgb(values) if residues else np.ones((1, 3))
        self.strip.setImage((255 * pale[None]).astype(np.uint8), levels=(0, 255), rect=(-0.5, 0, count, 1))
        for curve, line in ((self.curve, values), (self.truth, truth)):
            curve.setData(line if line is not None and np.isfinite(line).any() else np.empty(0))
        self.getAxis("bottom").setTicks([residues.ticks(7) if residues else []])
        self.mark([])
        if resized:
            self.setLimits(xMin=-0.5, xMax=count - 0.5)
            self.setXRange(-0.5, count - 0.5, padding=0)

    def mark(self, rows: Sequence[int]) -> None:
        self.marks.setData(
            list(rows), np.nan_to_num(self.residues.quality[list(rows)]) if self.residues else []
        )

    def _clicked(self, event: Any) -> None:
        row = round(self.getViewBox().mapSceneToView(event.scenePos()).x())
        if self.residues and 0 <= row < len(self.residues.quality):
            self.picked.emit(row)


class FunnelPlot(_Plot):
    """Each model's quality against its true GDT_TS. Click a point to show that model."""

    chosen = QtCore.Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setLabels(bottom="true GDT_TS", left="quality")
        self.points = pg.ScatterPlotItem(size=8, pen=None, brush="#2c7bb6b0")
        self.ring = pg.ScatterPlotItem(size=15, pen=pg.mkPen(_ACCENT, width=2), brush=None)
        self.ring.setAcceptedMouseButtons(QtCore.Qt.MouseButton.NoButton)
        for item in (self.ring, self.points):
            self.addItem(item)
        self.points.sigClicked.connect(lambda _, points, *event: self.chosen.emit(points[0].data()))

    def add(self, items: Sequence[Item]) -> None:
        if known := [item for item in items if item.row.gdt_ts is not None]:
            self.points.addPoints([i.row.gdt_ts for i in known], [i.row.quality for i in known], data=known)

    def mark(self, item: Item | None) -> None:
        self.ring.setData(
            pos=[(item.row.gdt_ts, item.row.quality)] if item and item.row.gdt_ts is not None else []
        )
