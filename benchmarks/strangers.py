"""The examples of `unknown` that the shipped classifiers train on, and those kept to test them.

Run it in a folder that holds ras/ and natives/. It writes others.csv, nras/ and nras_test/.
"""

import csv
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from qacore.structure import chemistry as chem
from qacore.structure.geometry import has_backbone
from qacore.structure.io import pdb_text
from qacore.train.classes import load_examples
from qacore.train.decoys.relax import pack_side_chains

P_LOOPS = "3.40.50.300"  # the CATH superfamily of the GTPases
# Residues 1 to 172 of human NRAS.
NRAS = (
    "MTEYKLVVVGAGGVGKSALTIQLIQNHFVDEYDPTIEDSYRKQVVIDGETCLLDILDTAGQEEYSAMRDQYMRTGEGFLCVFAINN"
    "SKSFADINLYREQIKRVKDSDDVPMVLVGNKCDLPTRTVDTKQAHELAKSYGIPFIETSAKTRQGVEDAFYTLVREIRQYRMKKLN"
)


def half(name):
    return zlib.crc32(name.encode()) % 2


def cath_domains():
    """The rows to train on, 200 of other superfamilies, and the GTPases' own superfamily."""
    with open("natives/labels.csv") as file:
        rows = list(csv.DictReader(file))
    others = [row for row in rows if row["superfamily"] != P_LOOPS]
    seen, unseen = ([row for row in others if half(row["superfamily"]) == side] for side in (0, 1))
    sample = [unseen[index] for index in np.random.default_rng(0).permutation(len(unseen))[:200]]
    return seen[::4], sample, [row for row in rows if row["superfamily"] == P_LOOPS]


def as_nras(chain):
    """A KRAS or HRAS chain with NRAS's residues. Only the changed side chains are packed, so packing is no cue."""
    chain = chain.select(has_backbone(chain) & (chain.number >= 1) & (chain.number <= len(NRAS)))
    kind = np.array([chem.LETTERS.index(NRAS[number - 1]) for number in chain.number])
    bare = chain.slot < chem.CB
    fields = {name: getattr(chain, name)[bare] for name in ("coords", "residue", "slot", "source_index")}
    packed = (
        pack_side_chains(replace(chain, kind=kind, **fields)) if (kind == chain.kind).mean() > 0.8 else None
    )
    if packed is None or packed.residue[-1] + 1 != len(chain):
        return None
    atoms = np.where((kind == chain.kind)[:, None, None], chain.by_slot(), packed.by_slot())
    residue, slot = np.isfinite(atoms[..., 0]).nonzero()
    return replace(
        packed, coords=atoms[residue, slot], residue=residue, slot=slot, source_index=np.arange(len(slot))
    )


def write():
    lines = [f"natives/{row['file']},{row['superfamily']}\n" for row in cath_domains()[0]]
    Path("others.csv").write_text("".join(["file,group\n", *lines]))
    rows = {"nras": ["file,group\n"], "nras_test": ["file,group\n"]}
    for example in load_examples("ras", "isoform"):
        folder = Path("nras_test" if half(example.group) or example.group == "5xc" else "nras")
        if chain := as_nras(example.chain):
            folder.mkdir(exist_ok=True)
            (folder / example.name).write_text(pdb_text(chain))
            rows[folder.name].append(f"{example.name},{example.group}\n")
    for folder, lines in rows.items():
        Path(folder, "labels.csv").write_text("".join(lines))


if __name__ == "__main__":
    write()
