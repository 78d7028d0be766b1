"""Scores as rows: the ranked table that people read, and CSV files."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from qacore.files import replacing
from qacore.report.sequences import Sequences, group_sequences
from qacore.results import Score

SCORE_COLUMNS = ("path", "state", "model", "residues", "quality", "raw", "sd", "status", "message")
NATIVE_COLUMNS = ("gdt_ts", "tm_score", "lddt")
RESIDUE_COLUMNS = ("path", "state", "chain", "number", "insertion", "name", "quality")
Cell = str | int | float | None


@dataclass(frozen=True, slots=True)
class Row:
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
            tuple(sorted(score.structure.sequences)),
        )


def residue_rows(path: str, state: int, score: Score) -> Iterator[list[Cell]]:
    structure = score.structure
    assert score.residue_quality is not None
    columns = (structure.chain, structure.number, structure.insertion, structure.name, score.residue_quality)
    return ([path, state, *cells] for cells in zip(*(column.tolist() for column in columns), strict=True))


def ranked_table(rows: Sequence[Row]) -> str:
    """The scored models of each sequence, best first."""
    scored = [row for row in rows if row.quality is not None]
    leaders = group_sequences(row.sequences for row in scored)
    groups: dict[Sequences, list[Row]] = defaultdict(list)
    for row in scored:
        groups[leaders[row.sequences]].append(row)
    states = any(row.state > 1 for row in rows)
    blocks = [
        _ranked_group(group, number, len(groups), states) for number, group in enumerate(groups.values(), 1)
    ]
    if scored:
        apart = " Scores of different sequences cannot be compared." if len(groups) > 1 else ""
        blocks.append(
            f"Quality is {scored[0].model}'s estimate of {scored[0].estimates}: higher is better.{apart}"
        )
    return "\n\n".join(blocks)


def _ranked_group(rows: list[Row], number: int, groups: int, states: bool) -> str:
    rows = sorted(rows, key=lambda row: -(row.quality or 0))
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
    with (
        replacing(path) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        yield lambda rows: writer.writerows([_spreadsheet_text(cell) for cell in row] for row in rows)


def _spreadsheet_text(cell: Cell) -> str:
    """An apostrophe stops a spreadsheet from running a name as a formula."""
    formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return "'" * formula + _text(cell, 4)


def _text(cell: Cell, digits: int) -> str:
    if cell is None or cell != cell:
        return ""
    return f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell)
