"""The inspector's state: the models, and which are on view. Only one thread calls it; the work runs in others."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qacore.batch.outputs import check_files
from qacore.errors import InputError, check_choice
from qacore.files import replacing
from qacore.report import tables
from qacore.report.colours import SENSITIVITY, Scale, quality_scale

from ..painting import drop_unused_legends, show_legend
from ..registering import main_window
from .items import COLOURINGS, Colouring, Item
from .scoring import Scoring
from .stage import MAIN, NATIVE, SECOND, Stage, clear_stage


@dataclass(frozen=True)
class View:
    item: Item | None = None
    beside: Item | None = None
    by: str = "quality"
    palette: str = "default"
    native: bool = False  # whether the native is drawn too

    @property
    def scale(self) -> Scale:
        return SENSITIVITY if self.by == "sensitivity" else quality_scale(self.palette)


class Inspection:
    scoring: Scoring

    def __init__(self, cmd: Any) -> None:
        self.cmd, self.stage, self.view = cmd, Stage(cmd), View()
        self.panel: Any = None
        self.order: Callable[[], list[Item]] = self._best_first  # the panel puts its own in
        self.drawings = 0  # counts up, so that the panel can tell when to follow
        self._chosen = False  # until the user picks a model, the best one is shown once all are scored
        self._colourer = ThreadPoolExecutor(1, "qacore colours")
        self._pending: list[Future] = []
        self._unstarted: list[threading.Thread] = []

    def open(self, source: str, reference: str, options: dict[str, Any]) -> None:
        """Start scoring a folder or selection, in place of the last."""
        scoring = Scoring(source, reference, options, self.cmd)
        if hasattr(self, "scoring"):
            self.scoring.cancelled.set()
        clear_stage(self.cmd)
        self.scoring, self.stage, self._chosen = scoring, Stage(self.cmd), False
        self.view, self.drawings = View(by=self.view.by, palette=self.view.palette), self.drawings + 1
        if main_window():  # the thread starts at the first poll, so that it does not slow the panel's opening
            self._unstarted = [threading.Thread(target=scoring.run, name="qacore inspector", daemon=True)]
        else:
            scoring.run()

    def close(self) -> None:
        self.scoring.cancelled.set()
        self._colourer.shutdown(wait=False, cancel_futures=True)
        if self.panel:
            self.panel.dismiss()

    def poll(self) -> None:
        """Show what the other threads have finished."""
        while self._unstarted:
            self._unstarted.pop().start()
        finished = self.scoring.finished.is_set()
        if not self._chosen and (finished or not self.view.item):
            best = next((item for item in self._best_first() if item.score), None)
            if best is not self.view.item:
                self.choose(item=best)
            self._chosen = finished
        if self._pending and all(future.done() for future in self._pending):
            for future in self._pending:
                future.result()
            self._draw()

    def wait(self) -> None:
        """Where there is no window: until all is drawn."""
        if self.scoring.error:
            raise InputError(self.scoring.error)
        self.poll()
        for future in self._pending:
            future.result()
        self.poll()

    def choose(self, **changes: Any) -> None:
        """Change some fields of `view`, and draw it."""
        view = replace(self.view, **changes)
        check_choice("by", view.by, COLOURINGS)
        quality_scale(view.palette)
        self.view, self._chosen = view, self._chosen or "item" in changes
        self._draw()

    def step(self, by: int) -> None:
        items = [item for item in self.order() if item.score or item is self.view.item]
        if not items:
            raise InputError("no model has been scored")
        at = items.index(self.view.item) + by if self.view.item in items else 0
        self.choose(item=items[min(max(at, 0), len(items) - 1)])

    def find(self, which: str) -> Item:
        """The model of a name, with or without its extension, or in a row of the table."""
        items = self.order()
        found = [item for item in items if which == item.name]
        if not found and which.isdecimal() and 1 <= int(which) <= len(items):
            return items[int(which) - 1]
        found = found or [item for item in items if which == Path(item.name).stem]
        if len(found) != 1:
            raise InputError(
                f"{len(found) or 'no'} models are called {which!r}: use a row from 1 to {len(items)}"
            )
        return found[0]

    def colouring(self, item: Item) -> Colouring:
        """What an item is drawn in now, which is grey while a network works on it."""
        if item.is_slow(self.view.by):
            return item.blank("working...")
        return item.colouring(self.view.by, self.scoring.options["device"])

    def _draw(self) -> None:
        view, stage, native = self.view, self.stage, self.scoring.native
        for future in self._pending:
            future.cancel()
        self._pending, self.drawings, full_scale = [], self.drawings + 1, 1.0
        notes: list[str] = []
        stage.anchor = stage.anchor or native
        for role, item in ((SECOND, view.beside), (MAIN, view.item)):
            if not item or not item.score:
                stage.drop(role)
                continue
            if item.is_slow(view.by):
                self._pending.append(
                    self._colourer.submit(item.colouring, view.by, self.scoring.options["device"])
                )
            colouring = self.colouring(item)
            stage.put(role, item.score.structure, item.b_factors)
            stage.colour(role, colouring.values, view.scale)
            side = "" if not view.beside else "first: " if role == MAIN else "second: "
            notes.insert(
                0, f"{side}{item.name[-60:]}  {item.score.quality:.3f}".encode("ascii", "replace").decode()
            )
            full_scale = colouring.full_scale
        if native and view.native:
            stage.put(NATIVE, native)
        else:
            stage.drop(NATIVE)
        stage.split(stage.has(SECOND))
        drop_unused_legends(self.cmd, among=[stage.names[role] for role in (MAIN, SECOND) if stage.has(role)])
        if notes:
            bar = show_legend(view.scale, self.cmd, full_scale, [*notes, COLOURINGS[view.by]])
            (self.cmd.disable if stage.has(SECOND) else self.cmd.enable)(
                bar
            )  # or it would take a cell of the grid

    def _best_first(self) -> list[Item]:
        return sorted(self.scoring.items, key=lambda item: -(item.row.quality or -1))

    def ranking(self) -> str:
        items = self.scoring.items
        failures = [f"Not scored: {item.name}: {item.row.message}" for item in items if not item.score]
        return "\n".join(
            [tables.ranked_table([item.row for item in items]), *failures, self.summary()]
        ).strip()

    def summary(self) -> str:
        item = self.view.item
        if not item or not item.score:
            return f"{item.name}: {item.row.message}" if item else "No model is on view."
        notes = filter(None, [self.colouring(item).note, item.row.message])
        return "; ".join([f"{item.name}: quality {item.score.quality:.3f}", *notes])

    def export(self, path: str | Path) -> None:
        """Write the table, the picture or the session, by the extension: .csv, .png or .pse."""
        path = Path(path)
        check_choice("the extension", path.suffix.lower(), (".csv", ".png", ".pse"))
        check_files([path])
        if path.suffix.lower() == ".csv":
            columns = tables.SCORE_COLUMNS + tables.NATIVE_COLUMNS * bool(self.scoring.native)
            with tables.csv_file(path, columns) as write:
                write([getattr(item.row, column) for column in columns] for item in self.order())
            return
        with replacing(path) as scratch:
            if path.suffix.lower() == ".png":
                scratch.write_bytes(self.cmd.png(None, ray=not self.panel))
            else:
                self.cmd.save(str(scratch), format="pse", quiet=1)
                self.cmd.set("session_file", str(path))
