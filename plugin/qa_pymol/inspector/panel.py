"""The Qt panel. A timer brings it up to date with the inspection, so no other thread touches Qt."""

from collections.abc import Callable
from typing import Any

from pymol.Qt import QtCore, QtWidgets

from qacore.errors import InputError
from qacore.report.colours import PALETTES
from qacore.report.regions import Region, worst_regions

from .inspection import Inspection
from .items import COLOURINGS, Item
from .plots import FunnelPlot, ResiduePlot
from .stage import MAIN
from .table import ModelTable

_TICK = 50  # ms
_ROWS_A_TICK = 100
_WIDTH = 580
_EXPORTS = {"Table": ".csv", "Picture": ".png", "Session": ".pse"}


class Panel(QtWidgets.QDockWidget):
    def __init__(
        self, inspection: Inspection, window: QtWidgets.QMainWindow, on_close: Callable[[], None]
    ) -> None:
        super().__init__("qacore inspector", window)
        self.inspection, self._on_close = inspection, on_close
        self._scoring: Any = None
        self._finished, self._drawings = False, -1
        self._marked: list[int] = []
        self._regions: list[Region] = []
        self._build()
        inspection.order = self.table.order
        window.addDockWidget(QtCore.Qt.DockWidgetArea.RightDockWidgetArea, self)
        # It starts afloat: docking resizes the viewer, which PyMOL 3.2.0a0 does not survive on some drivers.
        self.setFloating(True)
        screen, frame = window.screen().availableGeometry(), window.frameGeometry()
        left = max(min(frame.right() + 1, screen.right() - _WIDTH + 1), screen.left())
        self.setGeometry(
            left, window.geometry().top(), _WIDTH, min(max(window.height(), 720), screen.height())
        )
        self.show()
        self.timer = QtCore.QTimer(self)
        self.timer.timeout.connect(self.refresh)
        self.timer.start(_TICK)
        self.table.setFocus()

    def _build(self) -> None:
        self.table, self.plot, self.funnel = ModelTable(), ResiduePlot(), FunnelPlot()
        self.progress, self.status, self.summary = QtWidgets.QProgressBar(), _label(), _label()
        self.progress.setFormat("%v of %m")
        self.cancel = self._button("Cancel", lambda: self.inspection.scoring.cancelled.set())
        self.by, self.palettes = (
            self._menu(COLOURINGS, "by"),
            self._menu({name: name for name in PALETTES}, "palette"),
        )
        self.compare = QtWidgets.QCheckBox("Compare")
        self.compare.setToolTip("Keep this model on view, beside the ones that you choose next")
        self.compare.clicked.connect(
            lambda on: self._choose(beside=self.inspection.view.item if on else None)
        )
        self.native = QtWidgets.QCheckBox("Native")
        self.native.clicked.connect(lambda on: self._choose(native=on))
        self.regions = QtWidgets.QListWidget()
        self.regions.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 19)
        self.regions.itemClicked.connect(
            lambda entry: self._pick(self._regions[self.regions.row(entry)].rows)
        )
        self.regions.itemActivated.connect(self.regions.itemClicked)
        self.table.chosen.connect(self._show)
        self.funnel.chosen.connect(self._show)
        self.plot.picked.connect(lambda row: self._pick(slice(row, row + 1)))
        export = QtWidgets.QPushButton("Export")
        export.setMenu(QtWidgets.QMenu(export))
        for title, suffix in _EXPORTS.items():
            export.menu().addAction(f"{title} ({suffix})...", lambda suffix=suffix: self._export(suffix))
        self.heading, self.plot_title = _label(), _label()
        sources = (
            self._button("Open folder...", self._open_folder),
            self._button("Loaded objects", lambda: self._open("", "")),
            self._button("Set native...", self._open_native),
        )
        self.tabs = QtWidgets.QTabWidget()
        self.tabs.addTab(
            _row(_column(self.plot_title, self.plot), _column(self.heading, self.regions)), "Residues"
        )
        self.tabs.addTab(self.funnel, "Funnel")
        options = _row(QtWidgets.QLabel("Colour by"), self.by, self.palettes, self.compare, self.native)
        halves = QtWidgets.QSplitter(QtCore.Qt.Orientation.Vertical)
        halves.addWidget(self.table)
        halves.addWidget(_column(options, self.summary, self.tabs))
        halves.setSizes([1000, 1000])
        self.setWidget(_column(_row(*sources, export), _row(self.progress, self.cancel), self.status, halves))
        self.widget().layout().setContentsMargins(6, 6, 6, 6)

    def _button(self, title: str, action: Callable[[], object]) -> QtWidgets.QPushButton:
        button = QtWidgets.QPushButton(title)
        button.clicked.connect(lambda: self._guarded(action))
        return button

    def _menu(self, titles: dict[str, str], field: str) -> QtWidgets.QComboBox:
        menu = QtWidgets.QComboBox()
        for value, title in titles.items():
            menu.addItem(title, value)
        menu.activated.connect(lambda _: self._choose(**{field: menu.currentData()}))
        return menu

    def _guarded(self, action: Callable[[], object]) -> None:
        try:
            action()
        except InputError as error:
            self.status.setText(f"Error: {error}")

    def _open(self, source: str, reference: str) -> None:
        self.inspection.open(source, reference, self.inspection.scoring.options)

    def _open_folder(self) -> None:
        if folder := QtWidgets.QFileDialog.getExistingDirectory(self, "A folder of models"):
            self._open(folder, "")

    def _open_native(self) -> None:
        if file := QtWidgets.QFileDialog.getOpenFileName(self, "The native structure")[0]:
            self._open(self.inspection.scoring.source, file)

    def _export(self, suffix: str) -> None:
        dialog = QtWidgets.QFileDialog(self, "Export", "", f"*{suffix}")
        dialog.setAcceptMode(dialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix)
        dialog.fileSelected.connect(lambda file: self._guarded(lambda: self._write(file)))
        dialog.open()

    def _write(self, file: str) -> None:
        self.inspection.export(file)
        self.status.setText(f"Wrote {file}")

    def _show(self, item: Item) -> None:
        if item is not self.inspection.view.item:
            self._choose(item=item)

    def _choose(self, **changes: Any) -> None:
        self.inspection.choose(**changes)
        self._follow_view()

    def _pick(self, rows: slice) -> None:
        if not self.inspection.stage.has(MAIN):  # the user deleted it
            self._choose()
        self.inspection.stage.pick(rows)
        self._follow_selection()

    def refresh(self) -> None:
        self._follow_scoring()
        self.inspection.poll()
        if self._drawings != self.inspection.drawings:
            self._follow_view()
        self._follow_selection()

    def _follow_scoring(self) -> None:
        scoring = self.inspection.scoring
        if scoring is not self._scoring:
            self._scoring, self._finished = scoring, False
            self.table.empty()
            self.funnel.points.clear()
            self.status.setText(f"Scoring {scoring.source or 'the loaded objects'}")
        if self._finished:
            return
        running, start = not scoring.finished.is_set(), len(self.table.items)
        arrived = scoring.items[start : start + _ROWS_A_TICK]
        self.table.add(arrived)
        self.funnel.add(arrived)
        if self.inspection.view.item in arrived:
            self.table.mark(self.inspection.view.item)
        self.progress.setRange(0, scoring.total if scoring.done else 0)
        self.progress.setValue(scoring.done)
        self.tabs.setTabEnabled(1, bool(scoring.native))
        self.native.setEnabled(bool(scoring.native))
        self._finished = not running and len(self.table.items) == len(scoring.items)
        self.progress.parentWidget().setVisible(not self._finished)
        if self._finished:
            self.status.setText(self._conclusion())

    def _conclusion(self) -> str:
        scoring = self._scoring
        scores = [item.score for item in scoring.items if item.score]
        if scoring.error or not scoring.total:
            return f"Error: {scoring.error}" if scoring.error else "Open a folder of models, or load some."
        words = [f"Cancelled after {scoring.done} of {scoring.total}."] * (scoring.done < scoring.total)
        if scores:
            words.append(
                f"{len(scores)} scored. Quality is an estimate of {scores[0].estimates}: higher is better."
            )
        if failed := len(scoring.items) - len(scores):
            words.append(f"{failed} could not be scored: see the notes.")
        if (sequences := len(set(scoring.sequence_numbers.values()))) > 1:
            self.table.number_sequences(scoring.sequence_numbers)
            words.append(f"There are {sequences} sequences: compare models only within one.")
        return " ".join(words)

    def _follow_view(self) -> None:
        view, self._drawings, self._marked = self.inspection.view, self.inspection.drawings, []
        item, residues, truth = view.item, None, None
        if item and item.score:
            residues = item.residues(self.inspection.colouring(item))
            if item.score.comparison and view.by in ("quality", "gradcam", "plddt"):
                truth = item.score.comparison.residue_lddt
        self.table.mark(item)
        self.funnel.mark(item)
        self.by.setCurrentIndex(self.by.findData(view.by))
        self.palettes.setCurrentIndex(self.palettes.findData(view.palette))
        self.compare.setChecked(view.beside is not None)
        self.native.setChecked(view.native)
        self.summary.setText(self.inspection.summary() if item else "")
        self.plot.show_residues(residues, truth, view.scale)
        self.plot_title.setText(COLOURINGS[view.by] + " (dotted: true lDDT)" * (truth is not None))
        sign = -1 if view.by == "sensitivity" else 1
        self._regions = worst_regions(residues._replace(quality=sign * residues.quality)) if residues else []
        self.heading.setText("Worst regions" if sign > 0 else "Decisive regions")
        self.regions.clear()
        self.regions.addItems([f"{region.name}   {sign * region.mean:.2f}" for region in self._regions])

    def _follow_selection(self) -> None:
        if (picked := self.inspection.stage.picked()) != self._marked and (residues := self.plot.residues):
            self._marked = picked
            self.plot.mark(picked)
            if len(picked) == 1:
                row = picked[0]
                name = f"{residues.chain[row]} {residues.name[row]} {residues.number_of(row)}".strip()
                self.plot_title.setText(
                    f"{COLOURINGS[self.inspection.view.by]} of {name}: {residues.quality[row]:.2f}"
                )

    def dismiss(self) -> None:
        self.timer.stop()
        self.hide()
        self.deleteLater()

    def closeEvent(self, event: Any) -> None:
        self._on_close()


def _label() -> QtWidgets.QLabel:
    """Names of files go into labels, so they must never be read as markup."""
    label = QtWidgets.QLabel()
    label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setSizePolicy(QtWidgets.QSizePolicy.Policy.Ignored, QtWidgets.QSizePolicy.Policy.Preferred)
    return label


def _row(*widgets: QtWidgets.QWidget) -> QtWidgets.QWidget:
    box = _boxed(QtWidgets.QHBoxLayout(), widgets)
    box.layout().setStretch(0, not isinstance(widgets[0], (QtWidgets.QLabel, QtWidgets.QPushButton)))
    return box


def _column(*widgets: QtWidgets.QWidget) -> QtWidgets.QWidget:
    """The last one takes the spare height."""
    box = _boxed(QtWidgets.QVBoxLayout(), widgets)
    box.layout().setStretch(len(widgets) - 1, 1)
    return box


def _boxed(layout: QtWidgets.QBoxLayout, widgets: tuple[QtWidgets.QWidget, ...]) -> QtWidgets.QWidget:
    box = QtWidgets.QWidget()
    box.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return box
