"""Run inside PyMOL's window by test_inspector.py. Each scenario yields while it waits for the interface."""

import os
import shutil
import sys
import time
import traceback
from pathlib import Path

import qa_pymol
from helpers import BAD, GOOD, SAMPLES
from pymol import cmd
from pymol.Qt import QtCore, QtWidgets
from pymol_helpers import atoms, snapshot
from PySide6.QtTest import QTest
from qa_pymol.registering import MENU_ENTRY, main_window

LEFT = QtCore.Qt.MouseButton.LeftButton


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        yield


def panel():
    docks = main_window().findChildren(QtWidgets.QDockWidget)
    return next((dock for dock in docks if hasattr(dock, "inspection") and dock.isVisible()), None)


def finished():
    yield from until(lambda: panel() and panel()._scoring is panel().inspection.scoring and panel()._finished)


def press(title):
    [button] = [b for b in panel().findChildren(QtWidgets.QAbstractButton) if b.text() == title]
    QTest.mouseClick(button, LEFT, pos=QtCore.QPoint(8, button.height() // 2))


def column(number):
    rows = panel().table.model()
    return [rows.index(row, number).data() for row in range(rows.rowCount())]


def click_row(row):
    table = panel().table
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(row, 0)).center())


def click_plot(plot, x, y):
    QTest.mouseClick(
        plot.viewport(), LEFT, pos=plot.mapFromScene(plot.getViewBox().mapViewToScene(QtCore.QPointF(x, y)))
    )


def on_view():
    return panel().inspection.view.item.name


def open_a_folder_from_the_menu():
    shutil.copytree(SAMPLES, "models")
    Path("models/<b>; broken.pdb").write_text("")
    next(
        action for action in main_window().menudict["Plugin"].actions() if action.text() == MENU_ENTRY
    ).trigger()
    yield from finished()
    assert "Open a folder" in panel().status.text()
    QtWidgets.QFileDialog.getExistingDirectory = lambda *arguments: str(Path("models").resolve())
    press("Open folder...")
    yield from finished()
    assert column(0)[-1] == "<b>; broken.pdb"
    assert column(1)[:-1] == sorted(column(1)[:-1], reverse=True)
    yield from until(lambda: on_view() == column(0)[0])


def sort_click_and_arrow():
    header = panel().table.horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, pos=QtCore.QPoint(20, 5))
    names = column(0)
    assert names == sorted(names) and names[0].startswith("0")
    click_row(1)
    assert on_view() == names[1]
    first = atoms("color", "qa_model")
    QTest.keyClick(panel().table, QtCore.Qt.Key.Key_Down)
    assert on_view() == names[2] and atoms("color", "qa_model") != first
    cmd.do("qa_next")
    yield from until(lambda: panel().table.currentIndex().row() == 3)
    click_row(names.index("<b>; broken.pdb"))
    assert panel().summary.text().endswith("the file is empty") and "qa_model" not in cmd.get_names()
    click_row(3)


def follow_plots_and_regions():
    click_plot(panel().plot, 50, 0.5)
    assert abs(atoms("resv", "qa_picked and name CA")[0] - 51) <= 1
    cmd.select("sele", "qa_model and resi 100", enable=1)
    yield from until(lambda: "100:" in panel().plot_title.text())
    view, regions = cmd.get_view(), panel().regions
    QTest.mouseClick(regions.viewport(), LEFT, pos=regions.visualItemRect(regions.item(0)).center())
    assert regions.item(0).text().startswith(f"A {atoms('resi', 'qa_picked')[0]}")
    yield from until(lambda: cmd.get_view() != view)
    press("Compare")
    panel().tabs.setCurrentIndex(1)
    yield
    target = next(item for item in panel().table.items if item.name == "06_domain.pdb")
    click_plot(panel().funnel, target.row.gdt_ts, target.row.quality)
    assert on_view() == "06_domain.pdb" and "qa_beside" in cmd.get_names()
    QTest.keyClick(panel().palettes, QtCore.Qt.Key.Key_Down)
    QTest.keyClick(panel().by, QtCore.Qt.Key.Key_Down)
    assert "working" in panel().summary.text()
    yield from until(lambda: "working" not in panel().summary.text())
    assert len(set(atoms("color", "qa_model"))) > 5
    cmd.delete("sele")


def cancel():
    Path("many").mkdir()
    for index in range(2000):
        os.link(f"models/{GOOD.name}", f"many/{index}.pdb")
    qa_pymol.qa_inspect("many")
    yield from until(lambda: panel()._scoring is panel().inspection.scoring and column(0))
    press("Cancel")
    yield from finished()
    assert panel().status.text().startswith(f"Cancelled after {len(column(0))} of 2000")
    panel().close()
    assert cmd.get_names("all") == []


def delete_an_object_during_scoring():
    for index in range(40):
        cmd.load(BAD, f"m{index}")
    cmd.create("doomed", "m0", zoom=0)
    yield
    qa_pymol.qa_inspect()
    yield from until(lambda: column(0))
    cmd.delete("doomed")
    cmd.delete(column(0)[0])
    yield from finished()
    assert column(0)[-1] == "doomed" and "deleted" in column(7)[-1]
    click_row(0)
    assert cmd.count_atoms("qa_model") == cmd.count_atoms("m39")
    qa_pymol.qa_restore()
    assert not panel() and cmd.get_names("all", enabled_only=1) == cmd.get_names("all")
    before = snapshot()
    qa_pymol.qa_inspect("m39")
    yield from finished()
    panel().close()
    assert snapshot() == before


def scenarios():
    for scenario in (
        open_a_folder_from_the_menu,
        sort_click_and_arrow,
        follow_plots_and_regions,
        cancel,
        delete_an_object_during_scoring,
    ):
        yield from scenario()
        print("passed:", scenario.__name__, file=sys.__stderr__, flush=True)


def advance(steps):
    try:
        next(steps)
    except StopIteration:
        os._exit(0)
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
        os._exit(1)
    QtCore.QTimer.singleShot(20, lambda: advance(steps))


sys.excepthook = lambda *error: traceback.print_exception(*error, file=sys.__stderr__)
QtCore.QTimer.singleShot(200, lambda: advance(scenarios()))
