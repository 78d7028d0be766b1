"""Scores as rows: the ranked table that people read, and CSV files."""

import csv
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from qacore.files import spooled, writing
from qacore.report.sequences import Sequences, group_sequences
from qacore.results import Score

SCORE_COLUMNS = ("path", "state", "model", "residues", "quality", "raw", "sd", "status", "message")
NATIVE_COLUMNS = ("gdt_ts", "tm_score", "lddt")
RESIDUE_COLUMNS = ("path", "state", "chain", "number", "insertion", "name", "quality")
Cell = str | int | float | None


class Row(NamedTuple):
    """What the tables need of a `Score`, small enough to keep for every file of a large batch."""

    path: str
    state: int
    model: str
    status: str
    message: str
    residues: int | None = None
    quality: float | None = None
    raw: float | None = None
    sd: float | None = None
    gdt_ts: float | None = None
    tm_score: float | None = None
    lddt: float | None = None
    estimates: str = ""
    sequences: Sequences = ()

    @classmethod
    def of(cls, path: str, state: int, score: Score) -> "Row":
        true = score.comparison
        return cls(
            path,
            state,
            score.model,
            score.status,
            score.message,
            len(score.structure),
            score.quality,
            score.raw,
            score.sd,
            true.gdt_ts if true else None,
            true.tm_score if true else None,
            true.lddt if true else None,
            score.estimates,
            tuple(sorted(map(sys.intern, score.structure.sequences))),
        )


class Residues(NamedTuple):
    """What the outputs need of a score's residues, as (R,) arrays."""

    chain: np.ndarray
    number: np.ndarray
    insertion: np.ndarray
    name: np.ndarray
    quality: np.ndarray
    kind: np.ndarray
    atom: np.ndarray  # the row of one of its atoms in the source's table

    @classmethod
    def of(cls, score: Score) -> "Residues":
        of, quality = score.structure, score.residue_quality
        assert quality is not None
        atom = of.source_index[np.searchsorted(of.residue, np.arange(len(of)))]
        return cls(of.chain, of.number, of.insertion, of.name, quality.astype(float), of.kind, atom)

    @classmethod
    def of_lists(cls, columns: Sequence[list]) -> "Residues":
        return cls._make(map(np.array, columns))

    def number_of(self, row: int) -> str:
        return f"{self.number[row]}{self.insertion[row]}"

    def ticks(self, most: int) -> list[tuple[int, str]]:
        """Where to label an axis along the residues, and with what: round numbers, named by chain if need be."""
        step, several = 10 * -(-len(self.number) // (10 * most)), len(set(self.chain.tolist())) > 1
        rows = np.flatnonzero((self.number % step == 0) & (self.insertion == ""))
        rows = (
            rows[np.diff(rows, prepend=-step) > step / 2]
            if len(rows)
            else np.arange(0, len(self.number), step)
        )
        return [(row, f"{self.chain[row] * several} {self.number_of(row)}".strip()) for row in rows.tolist()]

    def rows(self, path: str, state: int) -> Iterator[list[Cell]]:
        """The cells of RESIDUE_COLUMNS."""
        return (
            [path, state, *cells] for cells in zip(*(column.tolist() for column in self[:5]), strict=True)
        )


Scored = tuple[Row, Residues | None]


def short_names(rows: Sequence[Row]) -> list[str]:
    """Each row's path without the folders that all share, and its state if any file has several."""
    shared = os.path.commonprefix([row.path for row in rows]).rfind("/") + 1  # noqa: RUF071 (cut at a slash)
    states = any(row.state > 1 for row in rows)
    return [row.path[shared:] + f", state {row.state}" * states for row in rows]


def ranked_groups(rows: Sequence[Row]) -> list[list[Row]]:
    """The scored models of each sequence, best first."""
    scored = [row for row in rows if row.quality is not None]
    leaders = group_sequences(row.sequences for row in scored)
    groups: dict[Sequences, list[Row]] = defaultdict(list)
    for row in scored:
        groups[leaders[row.sequences]].append(row)
    return [sorted(group, key=lambda row: -(row.quality or 0)) for group in groups.values()]


def ranked_table(rows: Sequence[Row]) -> str:
    groups = ranked_groups(rows)
    states = any(row.state > 1 for row in rows)
    blocks = [_ranked_group(group, number, len(groups), states) for number, group in enumerate(groups, 1)]
    if groups:
        apart = " Scores of different sequences cannot be compared." if len(groups) > 1 else ""
        blocks.append(
            f"Quality is {groups[0][0].model}'s estimate of {groups[0][0].estimates}: higher is better.{apart}"
        )
    return "\n\n".join(blocks)


def _ranked_group(rows: list[Row], number: int, groups: int, states: bool) -> str:
    optional = [
        name for name in ("raw", "sd", *NATIVE_COLUMNS) if any(getattr(row, name) is not None for row in rows)
    ]
    names = ["quality", *optional, "residues", *["state"] * states, "path", "message"]
    header = ["rank", *({"path": "model", "message": ""}.get(name, name) for name in names)]
    lines = [
        aligned(
            [header, *([rank, *(getattr(row, name) for name in names)] for rank, row in enumerate(rows, 1))]
        )
    ]
    if groups > 1:
        lines.insert(0, f"Sequence {number} of {groups}: {rows[0].sequences[0][:20]}...")
    if len({row.sequences for row in rows}) > 1:
        lines.append(
            "These models cover different parts of the sequence. Each is judged only on the part it has."
        )
    return "\n".join(lines)


def aligned(rows: Sequence[Sequence[Cell]]) -> str:
    """A header and rows as text, with columns of numbers to the right."""
    texts = [[_text(cell, 3) for cell in row] for row in rows]
    columns = list(zip(*texts, strict=True))
    numeric = [not any(isinstance(cell, str) for cell in column) for column in zip(*rows[1:], strict=True)]
    formats = [
        f"{'>' if right else '<'}{max(map(len, c))}" for c, right in zip(columns, numeric, strict=True)
    ]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in texts)


@contextmanager
def csv_file(
    path: str | Path, columns: Sequence[str]
) -> Iterator[Callable[[Iterable[Sequence[Cell]]], None]]:
    """Yield a function that adds rows to a CSV file, which appears once it is complete."""
    with spooled(path) as file:
        writer = csv.writer(file, lineterminator="\n")

        def write(rows: Iterable[Sequence[Cell]]) -> None:
            with writing(path):
                writer.writerows([_spreadsheet_text(cell) for cell in row] for row in rows)

        write([columns])
        yield write


def _spreadsheet_text(cell: Cell) -> str:
    """An apostrophe stops a spreadsheet from running a name as a formula."""
    formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return "'" * formula + _text(cell, 4)


def _text(cell: Cell, digits: int) -> str:
    if cell is None or cell != cell:
        return ""
    return f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell)
