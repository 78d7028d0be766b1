"""Run inside PyMOL's window by speed_inspector.py. A pause is the time between two turns of Qt's event loop."""

import os
import sys
import time
import traceback

import qa_pymol
from pymol import cmd
from pymol.Qt import QtCore
from qa_pymol.registering import main_window


def session():
    viewer = main_window().pymolwidget
    for folder in ("cold", "warm", "many"):
        start = last = time.perf_counter()
        inspection, first, pauses = qa_pymol.qa_inspect(folder), None, []
        panel = inspection.panel
        while panel._scoring is not inspection.scoring or not panel._finished:
            yield
            pauses.append(time.perf_counter() - last)
            last += pauses[-1]
            first = first or (
                panel._scoring is inspection.scoring and len(panel.table.items) and last - start
            )
        switches = []
        for row in range(1, 40):
            yield
            before = time.perf_counter()
            panel.table.selectRow(row * len(panel.table.items) // 40)
            cmd.refresh()
            viewer.repaint()
            panel.repaint()
            switches.append(time.perf_counter() - before)
        before = time.perf_counter()
        panel.table.sortByColumn(0, QtCore.Qt.SortOrder.AscendingOrder)
        print(
            f"{folder}, {len(panel.table.items)} models: first row {first:.2f} s, all {last - start:.1f} s, "
            f"longest pause {max(pauses):.2f} s, switching {sorted(switches)[19]:.3f} s (at most {max(switches):.3f}), "
            f"sorting {time.perf_counter() - before:.3f} s",
            file=sys.__stderr__,
            flush=True,
        )
        qa_pymol.qa_restore()
        yield


def advance(steps):
    try:
        next(steps)
    except StopIteration:
        os._exit(0)
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
        os._exit(1)
    QtCore.QTimer.singleShot(5, lambda: advance(steps))


QtCore.QTimer.singleShot(1000, lambda: advance(session()))
