"""``qacore score``: files to rows, and rows to every output that was asked for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, partial
from hashlib import blake2b
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from qacore import __version__, api, distributed
from qacore.batch.journal import Journal
from qacore.batch.outputs import Outputs
from qacore.batch.reading import read_states
from qacore.errors import InputError, attempt
from qacore.models.devices import CPU, pick_device, thread_map
from qacore.models.loading import load_model
from qacore.models.local import LocalModel
from qacore.models.weights import weights_path
from qacore.report import tables
from qacore.report.annotate import Annotator, is_annotation
from qacore.report.colours import Scale
from qacore.report.tables import Residues, Row, Scored
from qacore.structure.sources import Entry, find_models
from qacore.structure.structure import Structure

Read = tuple[str, str, list[Structure | InputError]]  # a path, its checksum, and its states yet to be scored
_FILES_AT_ONCE = 32  # whose poses share an accelerator's batches


def score_entries(
    entries: Iterable[Entry], model: str, finished: Mapping[str, str], **options: Any
) -> Iterator[tuple[str, list[Scored]]]:
    """Each file's checksum and scored states, in order. One whose checksum is `finished` gets no states.

    `options` are those of `qacore.score`.
    """

    def read(entry: Entry) -> Read:
        data = attempt(entry.read)
        checksum = "" if isinstance(data, InputError) else _checksum(data)
        return entry.path, checksum, [] if finished.get(entry.path) == checksum else read_states(entry)

    def score(files: Sequence[Read]) -> list[tuple[str, list[Scored]]]:
        scores = iter(api.score_all([state for *_, states in files for state in states], model, **options))
        return [
            (checksum, [scored(path, state, next(scores)) for state in range(1, len(states) + 1)])
            for path, checksum, states in files
        ]

    def scored(path: str, state: int, score: api.Score | InputError) -> Scored:
        if isinstance(score, InputError):
            return Row(path, state, model, "error", str(score)), None
        return Row.of(path, state, score), Residues.of(score) if options.get("per_residue") else None

    device = pick_device(options.get("device"))
    if isinstance(load_model(model, device), LocalModel):
        return thread_map(lambda entry: score([read(entry)])[0], entries, device)
    # The 3DCNN shares the poses among a CPU's threads itself. Beside an accelerator, those threads read ahead.
    count = 1 if device == CPU else _FILES_AT_ONCE
    files = map(read, entries) if device == CPU else thread_map(read, entries, CPU, ahead=count)
    return chain.from_iterable(map(score, iter(lambda: list(islice(files, count)), [])))


def score_files(
    paths: Sequence[str], model: str, outputs: Outputs, scale: Scale, resume: bool, **options: Any
) -> list[Row]:
    """Score files and write the outputs, each of which appears once it is complete.

    Under torchrun the processes share the files, and only the first one writes and gets rows.
    """
    options["per_residue"] = outputs.per_residue
    load_model(model, options.get("device"))
    first, journal = distributed.rank() == 0, None
    with ExitStack() as stack:
        if first and outputs.journal:
            journal = stack.enter_context(
                closing(Journal(outputs.journal, _settings(model, options), resume))
            )
        finished = distributed.from_first(journal.finished if journal else {})
        entries = (
            replace(entry, read=cache(entry.read))
            for entry in find_models(paths)
            if not (outputs.annotate and is_annotation(Path(entry.path), outputs.annotate))
        )
        results = distributed.share_out(
            partial(score_entries, model=model, finished=finished, **options), entries
        )

        def files() -> Iterator[tuple[Entry, list[Scored]]]:
            for entry, (checksum, states) in tqdm(results, unit=" files", leave=False, delay=1, disable=None):
                if journal and states and checksum:
                    journal.add(entry.path, checksum, states)
                yield entry, journal.recall(entry.path) if journal and not states else states

        rows = _write(files(), outputs if first else Outputs(), scale, options.get("native") is not None)
    if journal:
        journal.path.unlink(missing_ok=True)
    return rows


def _write(
    files: Iterable[tuple[Entry, list[Scored]]], outputs: Outputs, scale: Scale, native: bool
) -> list[Row]:
    columns = tables.SCORE_COLUMNS + tables.NATIVE_COLUMNS * native
    annotator = Annotator(outputs.annotate, scale) if outputs.annotate else None
    kept: list[Scored] = []
    with ExitStack() as stack:
        write, write_residues = (
            stack.enter_context(tables.csv_file(path, names)) if path else None
            for path, names in ((outputs.csv, columns), (outputs.residue_csv, tables.RESIDUE_COLUMNS))
        )
        for entry, states in files:
            if annotator:
                annotator.write(entry, states)
            for row, residues in states:
                kept.append((row, residues if outputs.report else None))
                if write:
                    write([[getattr(row, column) for column in columns]])
                if write_residues and residues:
                    write_residues(residues.rows(row.path, row.state))
    if outputs.report:
        from qacore.report.page import write_page

        write_page(outputs.report, kept, scale)
    return [row for row, _ in kept]


def _settings(model: str, options: dict[str, Any]) -> dict[str, Any]:
    native = options.get("native")
    return {
        "version of qacore": __version__,
        "--model": [model, _checksum(weights_path(model).read_bytes())],
        "--native": native and _checksum(native.coords.tobytes() + native.kind.tobytes()),
        "--poses": options.get("poses"),
        "--seed": options.get("seed"),
        "set of outputs": options["per_residue"],
    }


def _checksum(data: bytes) -> str:
    return blake2b(data, digest_size=8).hexdigest()
