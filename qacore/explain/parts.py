"""The parts of a chain that a sensitivity scan changes, each as a name and its atoms' indices."""

import re

import numpy as np

from qacore.errors import InputError
from qacore.structure.secondary import elements
from qacore.structure.structure import Structure

Part = tuple[str, np.ndarray]
_RANGE = re.compile(r"\s*(?:(\w+):)?(-?\d+)(?:\s*-\s*(-?\d+))?\s*")


def scanned_parts(chain: Structure, by: str, window: int) -> list[Part]:
    """Every residue, every `window` of residues in a row, or every element of secondary structure."""
    if by == "element":
        runs = elements(chain)
    elif by == "window":
        runs = [
            ("", rows)
            for rows in np.lib.stride_tricks.sliding_window_view(range(len(chain)), min(window, len(chain)))
        ]
    else:
        runs = [(name, np.array([row])) for row, name in enumerate(chain.name.tolist())]
    bounds = np.searchsorted(chain.residue, np.arange(len(chain) + 1))
    return [
        (f"{name} {chain.span(rows[0], rows[-1])}".strip(), np.arange(bounds[rows[0]], bounds[rows[-1] + 1]))
        for name, rows in runs
    ]


def atoms_in_ranges(structure: Structure, text: str) -> np.ndarray:
    """The source indices of the atoms of residues such as "152-166" or "A:12,A:59-61"."""
    chosen = np.zeros(len(structure), bool)
    for piece in re.split("[,+]", text):
        if not (found := _RANGE.fullmatch(piece)):
            raise InputError(f"{text!r} is not a list of residue numbers, such as 152-166 or A:12,A:59-61")
        chain, first, last = found.groups()
        inside = (structure.number >= int(first)) & (structure.number <= int(last or first))
        chosen |= inside & (structure.chain == chain) if chain else inside
    return structure.source_index[chosen[structure.residue]]


def is_ranges(text: str) -> bool:
    return all(map(_RANGE.fullmatch, re.split("[,+]", text)))
