"""The panel's sortable table. Its cells live in Qt, so that painting it never waits for Python's other threads."""

from collections.abc import Mapping, Sequence

from pymol.Qt import QtCore, QtGui, QtWidgets

from qacore.report.tables import NATIVE_COLUMNS

from .items import Item

COLUMNS = ("model", "quality", *NATIVE_COLUMNS, "residues", "sequence", "message")
_TITLES = {
    "gdt_ts": "GDT_TS",
    "tm_score": "TM",
    "lddt": "lDDT",
    "residues": "length",
    "sequence": "seq.",
    "message": "notes",
}
_ORDER = QtCore.Qt.ItemDataRole.UserRole
_RIGHT = QtCore.Qt.AlignmentFlag.AlignRight | QtCore.Qt.AlignmentFlag.AlignVCenter


class ModelTable(QtWidgets.QTableView):
    chosen = QtCore.Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.items: list[Item] = []
        self.cells = QtGui.QStandardItemModel(0, len(COLUMNS), self)
        self.cells.setHorizontalHeaderLabels([_TITLES.get(name, name) for name in COLUMNS])
        self.sorted = QtCore.QSortFilterProxyModel(self)
        self.sorted.setSourceModel(self.cells)
        self.sorted.setSortRole(_ORDER)
        self.setModel(self.sorted)
        self.setSortingEnabled(True)
        self.sortByColumn(COLUMNS.index("quality"), QtCore.Qt.SortOrder.DescendingOrder)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setTextElideMode(QtCore.Qt.TextElideMode.ElideMiddle)
        self.setWordWrap(False)
        self.setShowGrid(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.horizontalHeader().setStretchLastSection(True)
        for column in range(len(COLUMNS)):
            self.setColumnWidth(column, self.fontMetrics().horizontalAdvance("0") * (8 if column else 24))
        self.selectionModel().selectionChanged.connect(self._selected)
        self.empty()

    def empty(self) -> None:
        self.clearSelection()
        self.items = []
        self.cells.setRowCount(0)
        for name in (*NATIVE_COLUMNS, "sequence"):
            self.hideColumn(COLUMNS.index(name))

    def add(self, items: Sequence[Item]) -> None:
        for item in items:
            self.items.append(item)
            self.cells.appendRow(
                [_cell(item.name), *(_cell(getattr(item.row, name, None)) for name in COLUMNS[1:])]
            )
            for name in NATIVE_COLUMNS if item.row.gdt_ts is not None else ():
                self.showColumn(COLUMNS.index(name))

    def number_sequences(self, numbers: Mapping[Item, int]) -> None:
        column = COLUMNS.index("sequence")
        with QtCore.QSignalBlocker(self.cells):  # or each cell would sort the table anew
            for row, item in enumerate(self.items):
                self.cells.setItem(row, column, _cell(numbers.get(item)))
        self.showColumn(column)

    def order(self) -> list[Item]:
        return [self._item(self.sorted.index(row, 0)) for row in range(len(self.items))]

    def mark(self, item: Item | None) -> None:
        if item in self.items:
            self.setCurrentIndex(self.sorted.mapFromSource(self.cells.index(self.items.index(item), 0)))

    def _item(self, index: QtCore.QModelIndex) -> Item:
        return self.items[self.sorted.mapToSource(index).row()]

    def _selected(self) -> None:
        for index in self.selectionModel().selectedRows():
            self.chosen.emit(self._item(index))


def _cell(value: str | float | None) -> QtGui.QStandardItem:
    if isinstance(value, str):
        cell = QtGui.QStandardItem(value.encode(errors="replace").decode())
        cell.setData(cell.text().casefold(), _ORDER)
        return cell
    cell = QtGui.QStandardItem(
        "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
    )
    cell.setData(-1.0 if value is None else float(value), _ORDER)
    cell.setTextAlignment(_RIGHT)
    return cell
