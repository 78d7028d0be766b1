"""``qacore classify``."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from tqdm import tqdm

from qacore.batch.reading import read_states
from qacore.classifying import classify
from qacore.errors import InputError, attempt
from qacore.models.devices import Device, thread_map
from qacore.models.loading import load_classifier
from qacore.report.class_tables import ClassRow
from qacore.report.tables import csv_file
from qacore.structure.sources import Entry, find_models


def classify_files(paths: Sequence[str], model: str, csv: Path | None, device: Device) -> list[ClassRow]:
    """A row for each chain of each state of each file."""

    def work(entry: Entry) -> list[ClassRow]:
        rows = []
        for state, read in enumerate(read_states(entry), 1):
            results = read if isinstance(read, InputError) else attempt(classify, read, model, device=device)
            if isinstance(results, InputError):
                rows.append(ClassRow(entry.path, state, "", "", None, "error", str(results)))
            else:
                rows += [ClassRow.of(entry.path, state, result) for result in results]
        return rows

    files = thread_map(work, find_models(paths), load_classifier(model, device).device)
    with csv_file(csv, ClassRow._fields) if csv else nullcontext() as write:
        rows = [
            row for file in tqdm(files, unit=" files", leave=False, delay=1, disable=None) for row in file
        ]
        if write:
            write(rows)
    return rows
