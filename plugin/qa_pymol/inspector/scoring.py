"""Scoring the inspector's models in the background."""

import gc
import threading
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from pymol import CmdException

from qacore.errors import InputError, attempt
from qacore.report.tables import Row, ranked_groups
from qacore.structure.build import build_structure
from qacore.structure.io import atom_tables, parse
from qacore.structure.sources import Entry, find_models, is_archive
from qacore.structure.structure import Structure
from qacore.structure.table import AtomTable

from ..objects import selected_objects
from .items import Item

Source = tuple[
    str, str, Callable[[], list[tuple[int, AtomTable]] | InputError]
]  # a name, a path, and its states


class Scoring:
    """`run` appends to `items` as the scores arrive. It also imports torch, so a panel gives it a thread."""

    def __init__(self, source: str, reference: str, options: dict[str, Any], cmd: Any) -> None:
        self.source, self.options, self.cmd = source, options, cmd
        path = Path(cmd.exp_path(source))
        self.path = path if source and source not in cmd.get_names("all") and path.exists() else None
        if not self.path and (("/" in source.strip("/") and source[0] in "~.") or is_archive(source)):
            raise InputError(f"there is no file or folder {source}")
        self.objects = [] if self.path else self._objects()
        native = path / "native.pdb"
        self.reference = reference or (str(native) if self.path and native.is_file() else "")
        self.native: Structure | None = None
        self.items: list[Item] = []
        self.sequence_numbers: dict[Item, int] = {}
        self.done, self.total, self.error = 0, 0, ""
        self.cancelled, self.finished = threading.Event(), threading.Event()

    def _objects(self) -> list[str]:
        from .. import ledger

        try:
            names = selected_objects(self.source or "all", self.cmd)
        except InputError:
            raise InputError(f"{self.source!r} is neither a file, a folder nor a selection") from None
        names = [name for name in names if name not in ledger.made(self.cmd)]
        if self.source and not names:
            raise InputError(f"{self.source!r} is not a file or a folder, and selects no atoms")
        return names

    def run(self) -> None:
        try:
            self._score_all()
        except InputError as error:
            self.error = str(error)
        except Exception as error:
            self.error = f"scoring failed: {error!r}"
            raise
        finally:
            self.finished.set()

    def _score_all(self) -> None:
        files = list(self._files())
        self.total = len(self.objects) + len(files)
        sources = chain(map(self._object, self.objects), files)
        _import_without_pauses()
        from qacore.api import check_poses
        from qacore.models.devices import pick_device, thread_map
        from qacore.models.loading import load_model
        from qacore.models.local import LocalModel

        from ..selection import reference_structure

        check_poses(self.options["poses"], 0)
        device = pick_device(self.options["device"])
        side_by_side = isinstance(load_model(self.options["model"], device), LocalModel)
        self.native = reference_structure(self.reference, self.cmd) if self.reference else None
        for items in thread_map(self._score, sources, device) if side_by_side else map(self._score, sources):
            if self.cancelled.is_set():
                break
            self.items += items
            self.done += 1
        by_row = {id(item.row): item for item in self.items}
        groups = enumerate(ranked_groups([item.row for item in self.items]), 1)
        self.sequence_numbers = {by_row[id(row)]: number for number, rows in groups for row in rows}

    def _object(self, name: str) -> Source:
        """Read now, since PyMOL may not let the threads that score it in."""
        states = attempt(self._object_states, name)
        return name, name, lambda: states

    def _files(self) -> Iterator[Source]:
        for entry in find_models([self.path] if self.path else []):
            if self.cancelled.is_set():
                return
            name = entry.path.removeprefix(f"{self.path}/")
            yield Path(name).name if name == entry.path else name, entry.path, partial(_file_states, entry)

    def _object_states(self, name: str) -> list[tuple[int, AtomTable]]:
        from ..selection import object_models

        with self.cmd.lockcm:
            present = name in self.cmd.get_names("objects")
            try:
                models = object_models(name, self.source or "all", 0, self.cmd) if present else []
            except CmdException:  # the selection names another object that has gone
                models = object_models(name, "all", 0, self.cmd)
        if not models:
            raise InputError("the object was deleted, renamed or emptied before it was scored")
        return [(model.state, model.table) for model in models]

    def _score(self, source: Source) -> list[Item]:
        from qacore import api

        name, path, read = source
        model, states = self.options["model"], [] if self.cancelled.is_set() else attempt(read)
        if isinstance(states, InputError):
            return [Item(name, Row(path, 1, model, "error", str(states)))]
        items = []
        for state, table in states:
            if self.cancelled.is_set():
                break
            title = f"{name}, state {state}" if len(states) > 1 else name
            [score] = api.score_all(
                [attempt(build_structure, table)], native=self.native, per_residue=True, **self.options
            )
            if isinstance(score, InputError):
                items.append(Item(title, Row(path, state, model, "error", str(score))))
            else:
                b_factors = table.b_factor[score.structure.source_index]
                items.append(Item(title, Row.of(path, state, score), score, b_factors))
        return items


def _file_states(entry: Entry) -> list[tuple[int, AtomTable]]:
    return list(enumerate(atom_tables(parse(entry.read(), entry.path)), 1))


def _import_without_pauses() -> None:
    """A search of torch's million objects for garbage stops every thread, so they are kept out of it."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        import qacore.viewing.commands  # noqa: F401
    finally:
        gc.freeze()
        if enabled:
            gc.enable()
