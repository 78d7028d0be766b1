"""Which models are of one sequence, and so can be ranked against each other."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from qacore.structure.chemistry import LETTERS

Sequences = tuple[str, ...]  # of a model's chains, sorted
_WORD = 8


def group_sequences(models: Iterable[Sequences]) -> dict[Sequences, Sequences]:
    """For each distinct model, the longest one that it is a part of, or mostly overlaps; else itself."""
    leaders: dict[Sequences, Sequences] = {}
    by_word: dict[int, list[Sequences]] = defaultdict(list)
    for model in sorted(set(models), key=lambda chains: (-sum(map(len, chains)), chains)):
        words = set(_words(model))
        candidates = dict.fromkeys(leader for word in sorted(words) for leader in by_word.get(word, ())[:4])
        leaders[model] = next((leader for leader in candidates if _same_protein(model, leader)), model)
        for word in words if leaders[model] == model else ():
            by_word[word].append(model)
    return leaders


def _words(model: Sequences) -> Iterator[int]:
    """Hashes of a fixed quarter of all short stretches, by which likely relatives find each other."""
    hashes = (
        zlib.crc32(chain[at : at + _WORD].encode()) for chain in model for at in range(len(chain) - _WORD)
    )
    return (value for value in hashes if value % 4 == 0)


def _same_protein(model: Sequences, leader: Sequences) -> bool:
    return len(model) == len(leader) and all(
        any(_overlap(chain, other) for other in leader) for chain in model
    )


def _overlap(first: str, second: str) -> bool:
    """Whether two chains agree wherever both have residues. A mutant is another sequence."""
    from qacore.structure.matching import (
        MAX_ALIGNMENT_CELLS,
        align,
    )  # brings numba, which tables need not wait for

    if first in second or len(first) * len(second) > MAX_ALIGNMENT_CELLS:
        return first in second
    a, b = (np.array([LETTERS.index(letter) for letter in chain]) for chain in (first, second))
    i, j = align(a, b, np.ones(len(b) - 1, bool))
    replaced = (np.diff(i) > 1) & (np.diff(j) > 1)
    return len(i) >= min(len(a), len(b)) / 2 and bool((a[i] == b[j]).all()) and not replaced.any()
