"""``qacore decoys``: a data set of labelled decoys from natives."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from qacore.errors import InputError, blaming
from qacore.files import replacing
from qacore.structure.compare import compare
from qacore.structure.geometry import has_backbone
from qacore.structure.io import as_structure, parse, pdb_text
from qacore.structure.sources import find_models
from qacore.structure.structure import Structure
from qacore.train.decoys.chain import Trace
from qacore.train.decoys.faults import Draft
from qacore.train.decoys.relax import pack_side_chains, packer, relax, with_backbone

RESIDUE_LIMITS = (20, 5000)
_LIBRARY = 200  # other natives that lend fragments and wrong folds to each target
# Each kind of decoy: its faults, with the range of each one's severity.
RECIPES = {
    "close": [(Draft.drift, 0.0, 0.45), (Draft.wrong_loops, 0.0, 0.25)],
    "misaligned": [(Draft.drift, 0.2, 0.9), (Draft.misalign, 0.0, 0.6), (Draft.wrong_loops, 0.1, 0.6)],
    "refolded": [(Draft.refold, 0.3, 1.0)],
    "loops": [(Draft.drift, 0.2, 1.0), (Draft.wrong_loops, 0.3, 1.0)],
    "threaded": [(Draft.thread, 0.0, 1.0), (Draft.drift, 0.0, 0.3), (Draft.wrong_loops, 0.0, 0.3)],
    "domain": [(Draft.drift, 0.0, 0.8), (Draft.misplace_domain, 0.0, 1.0), (Draft.wrong_loops, 0.0, 0.5)],
    "remote": [(Draft.drift, 0.5, 1.0), (Draft.misalign, 0.5, 1.0), (Draft.wrong_loops, 0.4, 1.0)],
    "guided": [(Draft.refold, 0.0, 0.3)],
    "lookalike": [(Draft.misrecognise, 0.4, 0.9), (Draft.polish, 0.0, 0.5)],
    "homologue": [(Draft.drift, 0.3, 1.0), (Draft.wrong_loops, 0.1, 0.6), (Draft.polish, 0.0, 0.5)],
    "refined": [(Draft.refold, 0.1, 0.8), (Draft.polish, 0.5, 1.0)],
    "shifted": [(Draft.drift, 0.2, 0.8), (Draft.misalign, 0.0, 0.6), (Draft.polish, 0.0, 0.5)],
}


def make_decoys(
    native: Structure,
    count: int,
    rng: np.random.Generator,
    library: Sequence[Trace] = (),
    kinds: Sequence[str] = tuple(RECIPES),
) -> Iterator[tuple[str, Structure]]:
    """`count` decoys, each with the name of its recipe. `native` must have a whole backbone."""
    trace = Trace.of(native)
    made = 0
    for _ in range(3 * count + 10):
        recipe = kinds[made % len(kinds)]
        draft = Draft(trace, list(library), rng)
        for fault, mildest, worst in RECIPES[recipe]:
            fault(draft, rng.uniform(mildest, worst))
        atoms = relax(draft.trace, draft.hold, draft.polished)
        # Any decoy may be untidy, right or wrong, so that tidiness says nothing of quality.
        atoms += rng.normal(0, rng.choice([0, 0, 0.04, 0.1]), atoms.shape)
        if decoy := pack_side_chains(with_backbone(native, atoms)):
            yield recipe, decoy
            made += 1
            if made == count:
                return
    raise InputError("side chains could not be packed on its backbone")


def write_decoy_set(
    paths: Sequence[str],
    out: Path,
    count: int,
    seed: int,
    sample: int | None = None,
    kinds: Sequence[str] | None = None,
) -> int:
    """Write `count` decoys of each native, or of a random `sample` of them, and return how many in all."""
    packer()
    kinds = kinds or tuple(RECIPES)
    if unknown := set(kinds) - RECIPES.keys():
        raise InputError(f"unknown kind of decoy {min(unknown)!r}: use {', '.join(RECIPES)}")
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty: choose another --out")
    natives = _read_natives(paths)
    names = list(natives)
    traces = [Trace.of(native) for native in natives.values()]
    chosen = np.random.default_rng(seed).permutation(len(names))[:sample]
    for index in tqdm(chosen, "natives", disable=None):
        rng = np.random.default_rng([seed, index])
        name, native = names[index], natives[names[index]]
        library = [traces[other] for other in rng.permutation(len(names))[:_LIBRARY] if other != index]
        _write_target(out / name, native, make_decoys(native, count, rng, library, kinds))
    return count * len(chosen)


def _read_natives(paths: Sequence[str]) -> dict[str, Structure]:
    natives: dict[str, Structure] = {}
    for entry in find_models(paths):
        with blaming(entry.path):
            native = as_structure(parse(entry.read(), entry.path))
            native = native.select(has_backbone(native))
            if not RESIDUE_LIMITS[0] <= len(native) <= RESIDUE_LIMITS[1]:
                limits = "{} to {}".format(*RESIDUE_LIMITS)
                raise InputError(f"{len(native)} residues have a whole backbone, and decoys need {limits}")
        if np.char.str_len(native.chain).max() > 2:  # too long for the PDB format
            native = replace(native, chain=np.char.mod("%X", native.chain_index))
        path = Path(entry.path.removesuffix(".gz"))
        stem = name = path.resolve().parent.name if path.stem.lower() == "native" else path.stem
        copy = 1
        while name in natives:
            copy += 1
            name = f"{stem}_{copy}"
        natives[name] = native
    return natives


def _write_target(folder: Path, native: Structure, decoys: Iterator[tuple[str, Structure]]) -> None:
    """Each target carries its own labels, so an interrupted run leaves a smaller data set that still works."""
    table = io.StringIO()
    labels = csv.writer(table, lineterminator="\n")
    labels.writerow(["set", "target", "model", "gdt_ts", "tm_score", "lddt"])
    files = {"native.pdb": pdb_text(native)}
    for index, (recipe, decoy) in enumerate(decoys, 1):
        name, result = f"{index:02}_{recipe}.pdb", compare(decoy, native)
        files[name] = pdb_text(decoy)
        scores = (result.gdt_ts, result.tm_score, result.lddt)
        labels.writerow(["made", folder.name, name, *(f"{score:.4f}" for score in scores)])
    folder.mkdir(parents=True)
    for name, text in (files | {"labels.csv": table.getvalue()}).items():
        with replacing(folder / name) as scratch:
            scratch.write_text(text, "utf-8")
