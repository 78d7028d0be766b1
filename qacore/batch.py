"""Scoring many files, where a bad one gets an error row and the rest go on."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tqdm import tqdm

from qacore import api
from qacore.errors import InputError
from qacore.models.devices import pick_device, thread_map
from qacore.models.loading import load_model
from qacore.models.local import LocalModel
from qacore.report import tables
from qacore.report.tables import Row
from qacore.results import Score
from qacore.structure.build import build_structure
from qacore.structure.io import atom_tables, parse
from qacore.structure.sources import Entry, find_models


def score_files(
    paths: Iterable[str | Path], model: str, **options: Any
) -> Iterator[tuple[Row, Score | None]]:
    """Every state of every model file in `paths`, in order. `options` are those of `qacore.score`."""

    def work(entry: Entry) -> list[tuple[Row, Score | None]]:
        try:
            states = atom_tables(parse(entry.read(), entry.path))
        except InputError as error:
            return [(Row(entry.path, 1, model, "error", str(error)), None)]
        results: list[tuple[Row, Score | None]] = []
        for state, table in enumerate(states, 1):
            try:
                score = api.score(build_structure(table), model, **options)
                results.append((Row.of(entry.path, state, score), score))
            except InputError as error:
                results.append((Row(entry.path, state, model, "error", str(error)), None))
        return results

    device, entries = pick_device(options.get("device")), find_models(paths)
    # The 3DCNN shares each file's poses among the threads itself.
    side_by_side = isinstance(load_model(model, device), LocalModel)
    for results in thread_map(work, entries, device) if side_by_side else map(work, entries):
        yield from results


def score_to_tables(
    paths: Sequence[str], model: str, csv: Path | None, residue_csv: Path | None, **options: Any
) -> list[Row]:
    """Score files, and write the CSV files asked for. They are opened first, so a bad path costs no work."""
    columns = tables.SCORE_COLUMNS + (tables.NATIVE_COLUMNS if options.get("native") is not None else ())
    rows = []
    with ExitStack() as files:
        write = files.enter_context(tables.csv_file(csv, columns)) if csv else None
        write_residues = (
            files.enter_context(tables.csv_file(residue_csv, tables.RESIDUE_COLUMNS)) if residue_csv else None
        )
        results = score_files(paths, model, per_residue=residue_csv is not None, **options)
        for row, score in tqdm(results, unit=" models", leave=False, delay=1, disable=None):
            rows.append(row)
            if write:
                write([[getattr(row, column) for column in columns]])
            if write_residues and score:
                write_residues(tables.residue_rows(row.path, row.state, score))
    return rows
