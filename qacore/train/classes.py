"""Data sets of labelled chains: one folder a class, or a table of files and labels."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np
from tqdm import tqdm

from qacore.errors import InputError, blaming
from qacore.models.capsules.design import UNKNOWN
from qacore.report.sequences import group_sequences
from qacore.structure.fold import FRAGMENT
from qacore.structure.io import as_structure, parse, read_bytes
from qacore.structure.sources import is_model, members
from qacore.structure.structure import Structure
from qacore.train.dataset import LABELS
from qacore.train.tables import read_table

FOLDS = 5
_PDB_ID = re.compile(r"(?:pdb)?([1-9][a-z][a-z0-9]{2}|[1-9][0-9][a-z][a-z0-9]|[1-9][0-9]{2}[a-z])")
Listing = list[tuple[dict[str, str], Callable[[], bytes]]]  # each file's row, and its reader


@dataclass(frozen=True)
class Example:
    name: str
    chain: Structure
    label: str
    group: str  # chains of one group are related, and stay on one side of a split


def load_examples(path: str | Path, column: str | None, blank_is_unknown: bool = False) -> list[Example]:
    """The chains of a data set, labelled by the table's `column` or by folder. With no `column`, all are unknown."""
    listing = _listing(Path(path), column)
    labels = _labels(listing, column, UNKNOWN if blank_is_unknown or column is None else "")
    examples = []
    for (row, read), label in zip(tqdm(listing, "reading", leave=False, disable=None), labels, strict=True):
        name = row["file"]
        with blaming(name):
            chains = _chains(as_structure(parse(read(), name)), row.get("chain", ""), label) if label else []
        group = row.get("group") or row.get("superfamily") or _entry(name)
        examples += [Example(name, chain, label, group) for chain in chains]
    if not examples:
        raise InputError(f"{path} holds no labelled PDB or mmCIF files")
    return examples


def _listing(path: Path, column: str | None) -> Listing:
    required = ("file", column) if column else ("file",)
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        rows = read_table(read_bytes(path), str(path), required)
        return [(row, partial(read_bytes, path.parent / row["file"].replace("\\", "/"))) for row in rows]
    files = dict(members(path))
    tables = sorted(name for name in files if name.name.lower() == LABELS)
    if tables:
        listing = []
        for table in tables:
            for row in read_table(files[table](), str(table), required):
                if (name := table.parent / row["file"].replace("\\", "/")) not in files:
                    raise InputError(f"{table} names {row['file']}, which is not there")
                listing.append((row, files[name]))
        return listing
    names = sorted(name for name, read in files.items() if is_model(name, read))
    depth = 0  # an archive may wrap its class folders in another
    while len({name.parts[: depth + 1] for name in names}) == 1 and len(names[0].parts) > depth + 2:
        depth += 1
    if column and (loose := [name for name in names if len(name.parts) < depth + 2]):
        raise InputError(f"{loose[0]} has no class: give each class a folder, or add {LABELS}")
    return [({"file": str(name), column or "": name.parts[depth]}, files[name]) for name in names]


def _labels(listing: Listing, column: str | None, blank: str) -> list[str]:
    """Each row's label, or "" for one to skip. Labels that differ only in case are one."""
    spelling, labels = {UNKNOWN: UNKNOWN}, []
    seen: dict[tuple[str, str], str] = {}
    for row, _ in listing:
        typed = (row[column] if column else "") or blank
        label, key = spelling.setdefault(typed.casefold(), typed), (row["file"], row.get("chain", ""))
        labels.append("" if key in seen else label)
        if seen.setdefault(key, label) != label:
            raise InputError(f"{row['file']} is labelled both {seen[key]!r} and {label!r}")
    return labels


def _chains(structure: Structure, wanted: str, label: str) -> list[Structure]:
    chains = structure.split_chains()
    if wanted:
        if not (chains := [chain for chain in chains if chain.chain[0] == wanted]):
            raise InputError(f"no protein chain {wanted}")
        return chains
    chains = [chain for chain in chains if len(chain) >= FRAGMENT] or chains  # not the bound peptides
    proteins = set(group_sequences(tuple(chain.sequences) for chain in chains).values())
    if len(proteins) > 1 and label != UNKNOWN:
        raise InputError(f"holds {len(proteins)} different proteins: name one in a table's `chain` column")
    return chains


def _entry(name: str) -> str:
    """The PDB id that a file's name starts with, so that the chains of one crystal stay together."""
    found = _PDB_ID.match(PurePosixPath(name).name.lower())
    return found[1] if found else name


def deal_groups(examples: Sequence[Example], shares: Sequence[float]) -> np.ndarray:
    """(N,) a part for each example. Groups stay whole, and each part gets about its share of every class."""
    counts: dict[str, Counter[str]] = {}
    for example in examples:
        counts.setdefault(example.group, Counter())[example.label] += 1
    totals = Counter(example.label for example in examples)
    held: list[Counter[str]] = [Counter() for _ in shares]
    parts = {}
    for group in sorted(counts, key=lambda name: (-counts[name].total(), zlib.crc32(name.encode()), name)):
        fullness = [
            sum(count * part[label] / totals[label] ** 2 for label, count in counts[group].items()) / share
            for part, share in zip(held, shares, strict=True)
        ]
        parts[group] = int(np.argmin(fullness))
        held[parts[group]] += counts[group]
    return np.array([parts[example.group] for example in examples])


def folds(examples: Sequence[Example]) -> np.ndarray:
    """(N,) each example's fold of cross-validation, from 1."""
    return deal_groups(examples, [1 / FOLDS] * FOLDS) + 1
