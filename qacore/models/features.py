"""A few numbers for each residue that sum up the evidence on it."""

from collections import ChainMap

import numpy as np
import torch
from torch import Tensor

from qacore.models import surroundings as around
from qacore.models.devices import thread_map
from qacore.models.evidence import KINDS, STATES, Evidence, observed_states
from qacore.models.surroundings import Atoms, Backbone, ResiduePairs
from qacore.structure import chemistry as chem
from qacore.structure.neighbours import pairs_within
from qacore.structure.structure import Structure

# Clashes and strained geometry are left out on purpose: they mark a method, not a wrong fold.
FEATURES = (
    # Sums over a residue's pairs, by their separation in sequence
    *("pairs_short", "pairs_medium", "pairs_long", "coupling_short", "coupling_medium", "coupling_long"),
    *("orientation_medium", "orientation_long", "contacts_short", "contacts_medium", "contacts_long"),
    *("hydrogen_bonds_short", "hydrogen_bonds_medium", "hydrogen_bonds_long"),
    # The amino acid given the backbone
    *("kind_from_contacts", "kind_from_torsions", "kind_from_both"),
    *("register_from_contacts", "register_from_both", "choosiness"),
    # The backbone given the sequence
    *(
        "torsions_from_sequence",
        "burial_from_sequence",
        "expected_burial",
        "expected_helix",
        "expected_strand",
    ),
    # The atoms given their neighbours
    *(
        "atom_from_shells",
        "atom_from_burial",
        "atom_pairs_short",
        "atom_pairs_touching",
        "atom_pairs_distant",
    ),
    # The setting
    *("atoms_touched", "helix", "strand", "depth", "contact_order", "terminus"),
)
_CHUNK = 2048  # pairs or atoms at a time, which bounds memory and stays in the cache
_LONG_RANGE = 12  # residues apart


def residue_features(
    evidence: Evidence, structure: Structure, backbone: Backbone, pairs: ResiduePairs
) -> np.ndarray:
    """(R, FEATURES). Log-likelihood ratios are above zero where a residue looks native."""
    halves = (
        lambda: _backbone_evidence(evidence, backbone, pairs),
        lambda: _atom_evidence(evidence, structure, backbone) | _setting(backbone, pairs),
    )
    features = ChainMap(*thread_map(lambda half: half(), halves, evidence.kind_prior.device))
    return np.stack([features[name] for name in FEATURES], axis=1, dtype=np.float32)


@torch.no_grad()
def _backbone_evidence(evidence: Evidence, backbone: Backbone, pairs: ResiduePairs) -> dict[str, np.ndarray]:
    by_pair, messages = _pair_evidence(evidence, backbone, pairs)
    by_pair["contacts"] = np.ones_like(pairs.weight)
    by_pair["hydrogen_bonds"] = around.hydrogen_bonds(
        backbone.atoms, backbone.place, pairs.first, pairs.second
    )
    reach = np.digitize(pairs.separation, [around.NEAR_IN_CHAIN + 1, _LONG_RANGE])
    ends = 3 * np.append(pairs.first, pairs.second) + np.tile(reach, 2)
    features: dict[str, np.ndarray] = {}
    for name, values in by_pair.items():
        sums = np.bincount(ends, np.tile(values * pairs.weight, 2), 3 * len(backbone.kind)).reshape(-1, 3)
        features |= {
            f"{name}_{span}": sums[:, index] for index, span in enumerate(("short", "medium", "long"))
        }
    return features | _residue_evidence(evidence, backbone, pairs, messages)


def _pair_evidence(
    evidence: Evidence, backbone: Backbone, pairs: ResiduePairs
) -> tuple[dict[str, np.ndarray], Tensor]:
    first, second = evidence.tensor(backbone.kind[pairs.first]), evidence.tensor(backbone.kind[pairs.second])
    poses = pairs.features(backbone.atoms)
    columns, messages = [], []
    for start in range(0, max(len(poses), 1), _CHUNK):
        part = slice(start, start + _CHUNK)
        outputs, a, b = evidence.pairs(poses[part]), first[part], second[part]
        table, rows = outputs.kinds.unflatten(1, (KINDS, KINDS)), torch.arange(len(a), device=a.device)
        joint = table[rows, a, b]
        coupling = joint - table[rows, a].logsumexp(1) - table[rows, :, b].logsumexp(1)
        suited = joint - evidence.kind_prior[a] - evidence.kind_prior[b]
        columns.append(torch.stack([suited.clamp(min=-4), coupling, outputs.native.clamp(min=-4)]))
        messages.append(outputs.messages)
    values = torch.cat(columns, 1).cpu().numpy()
    return dict(zip(("pairs", "coupling", "orientation"), values, strict=True)), torch.cat(messages)


def _residue_evidence(
    evidence: Evidence, backbone: Backbone, pairs: ResiduePairs, messages: Tensor
) -> dict[str, np.ndarray]:
    kinds = (evidence.residue_kinds(backbone, pairs, messages) - evidence.kind_prior).cpu().numpy()
    suited = kinds[np.arange(len(kinds)), :, backbone.kind].clip(min=-4)
    split = [STATES[0]]
    regions, levels = np.split(observed_states(backbone, pairs), split, axis=1)
    expected_regions, expected_levels = np.split(
        evidence.residue_states(backbone).exp().cpu().numpy(), split, axis=1
    )
    usual_regions, usual_levels = np.split(evidence.state_prior.exp().cpu().numpy(), split)
    return {
        "kind_from_contacts": suited[:, 0],
        "kind_from_torsions": suited[:, 1],
        "kind_from_both": suited[:, 2],
        "register_from_contacts": _register(kinds[:, 0], backbone),
        "register_from_both": _register(kinds[:, 2], backbone),
        "choosiness": (np.exp(kinds[:, 0] + evidence.kind_prior.cpu().numpy()) * kinds[:, 0]).sum(axis=1),
        "torsions_from_sequence": np.log((regions * expected_regions / usual_regions).sum(axis=1) + 0.02),
        "burial_from_sequence": np.log((levels * expected_levels / usual_levels).sum(axis=1) + 0.02),
        "expected_burial": expected_levels @ np.arange(STATES[1]),
        "expected_helix": expected_regions[:, 0],
        "expected_strand": expected_regions[:, 4:6].sum(axis=1),
        "helix": regions[:, 0],
        "strand": regions[:, 4:6].sum(axis=1),
    }


def _register(ratios: np.ndarray, backbone: Backbone) -> np.ndarray:
    """How much better each stretch suits its own sequence than that sequence slid by up to four residues."""
    slid = np.append(backbone.kind, KINDS)[backbone.window(4)]
    suited = np.take_along_axis(np.pad(ratios.clip(min=-3), ((0, 0), (0, 1))), slid, axis=1)
    stretches = np.vstack([suited, np.zeros(9, np.float32)])[backbone.window(5)].sum(axis=1) / 2
    return stretches[:, 4] - np.log(np.exp(np.delete(stretches, 4, axis=1)).mean(axis=1))


def _setting(backbone: Backbone, pairs: ResiduePairs) -> dict[str, np.ndarray]:
    """Where a residue lies in its chain and its fold, which says how much evidence to expect."""
    count = len(backbone.kind)
    i, j, distance = pairs_within(np.ascontiguousarray(backbone.atoms[:, chem.CA]), 16.0)
    order = pairs.weight * np.log(np.clip(pairs.separation, 5, 100) / 5)
    sizes = np.bincount(backbone.chain)
    along = np.arange(count) - (np.cumsum(sizes) - sizes)[backbone.chain]
    return {
        "depth": np.bincount(np.append(i, j), np.tile(np.minimum((16 - distance) / 3, 1), 2), count) / 40,
        "contact_order": pairs.sums(order, count) / 10,
        "terminus": np.exp(-np.minimum(along, sizes[backbone.chain] - 1 - along) / 5),
    }


@torch.no_grad()
def _atom_evidence(evidence: Evidence, structure: Structure, backbone: Backbone) -> dict[str, np.ndarray]:
    atoms = Atoms.of(structure, backbone)
    shells, burial = atoms.environments()
    suited = []
    for start in range(0, len(shells), _CHUNK):
        part = slice(start, start + _CHUNK)
        classes = evidence.tensor(atoms.classes[part])[:, None]
        chances = [table.gather(1, classes) for table in evidence.atom_classes(shells[part], burial[part])]
        suited.append((torch.cat(chances, 1) - evidence.class_prior[classes]).clamp(min=-4).cpu().numpy())
    names = (
        "atom_from_shells",
        "atom_from_burial",
        "atom_pairs_short",
        "atom_pairs_touching",
        "atom_pairs_distant",
        "atoms_touched",
    )
    columns = np.hstack([np.concatenate(suited), atoms.contact_sums(evidence.contact_table.cpu().numpy())])
    return {
        name: np.bincount(atoms.residue, column) / 8 for name, column in zip(names, columns.T, strict=True)
    }
