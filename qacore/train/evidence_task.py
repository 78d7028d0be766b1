"""Training the evidence networks of the `local` model, on experimental structures alone."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from qacore.models import surroundings as around
from qacore.models.evidence import KINDS, Evidence, observed_states
from qacore.models.surroundings import Atoms, Backbone, ResiduePairs
from qacore.structure import chemistry as chem
from qacore.structure.geometry import has_backbone, quaternion_matrices, small_rotations
from qacore.structure.structure import Structure
from qacore.train.dataset import validation_mask
from qacore.train.loop import Task, epoch_slice

_NOISE = (0.1, 0.7)  # A on each axis: a good model is only roughly native, and should still earn credit
_SAMPLE = 0.4  # of the atoms and random orientations, in each step


class EvidenceTask(Task):
    kind = "evidence"
    criterion = "total"
    network: Evidence

    def __init__(
        self,
        natives: list[Structure],
        groups: list[str],
        *,
        held_out: float,
        rate: float,
        seed: int,
        device: torch.device,
    ) -> None:
        natives = [native.select(has_backbone(native)) for native in natives]
        examples = [(native, Backbone.of(native)) for native in natives]
        mask = validation_mask(groups, held_out)
        self.training = [example for example, out in zip(examples, mask, strict=True) if not out]
        self.validation = [example for example, out in zip(examples, mask, strict=True) if out]
        self.learning_rate, self.seed = rate, seed
        self.network = Evidence()
        self._count()
        self.network.to(device)
        self.record = {
            "data": {"training_natives": len(self.training), "validation_natives": len(self.validation)}
        }

    def _count(self) -> None:
        """Fill in the frequencies and the table of atom contacts."""
        network = self.network
        kinds, classes, states = (
            np.ones(len(p)) for p in (network.kind_prior, network.class_prior, network.state_prior)
        )
        contacts = np.zeros(network.contact_table.shape)
        for native, backbone in self.training:
            atoms = Atoms.of(native, backbone)
            atoms.count_contacts(contacts)
            kinds += np.bincount(native.kind, minlength=len(kinds))
            classes += np.bincount(atoms.classes, minlength=len(classes))
            states += observed_states(backbone, ResiduePairs.of(backbone)).sum(axis=0)
        network.kind_prior[:] = torch.tensor(np.log(kinds / kinds.sum()))
        network.class_prior[:] = torch.tensor(np.log(classes / classes.sum()))
        network.state_prior[:] = torch.tensor(np.log(2 * states / states.sum()))
        # Against atoms that meet at random, as often at each distance. The 5 keeps rare pairs near zero.
        contacts = contacts + contacts.transpose(0, 2, 1, 3)
        chance = np.outer(classes, classes)[:, :, None] / classes.sum() ** 2
        expected = chance * contacts.sum(axis=(1, 2), keepdims=True)
        network.contact_table[:] = torch.tensor(np.log((contacts + 5) / (expected + 5)).clip(-2, 2))

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.network.parameters(), self.learning_rate, weight_decay=0.02, fused=True)

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        batch = [self.training[index] for index in epoch_slice(len(self.training), step, 2, self.seed)]
        gains = [self._gains(*example, rng) for example in batch]
        # Residues count equally, whatever the size of their protein.
        return -torch.stack(
            [len(n) / 300 * torch.stack([*g.values()]).sum() for (n, _), g in zip(batch, gains, strict=True)]
        ).sum()

    def validate(self) -> dict[str, float]:
        rng = np.random.default_rng(0)
        gains = [self._gains(*example, rng) for example in self.validation]
        figures = {name: float(np.mean([gain[name].item() for gain in gains])) for name in gains[0]}
        return {"total": sum(figures.values()), **figures}

    def _gains(self, native: Structure, backbone: Backbone, rng: np.random.Generator) -> dict[str, Tensor]:
        """The nats by which each network beats chance, on a shaken copy of a native."""
        network, tensor = self.network, self.network.tensor
        noise = rng.uniform(*_NOISE)
        backbone = _shaken(backbone, noise, rng)
        pairs = ResiduePairs.of(backbone)
        outputs = network.pairs(pairs.features(backbone.atoms))
        truth = tensor(backbone.kind[pairs.first] * KINDS + backbone.kind[pairs.second])
        pair_gain = outputs.kinds.gather(1, truth[:, None])[:, 0] - network.pair_prior[truth]

        distant = pairs.separation > around.NEAR_IN_CHAIN
        sample = np.flatnonzero(distant & (rng.random(len(distant)) < _SAMPLE))
        spun = _turned(backbone.atoms, quaternion_matrices(rng.normal(size=(len(native), 4))), chem.CB)
        random = network.pose(tensor(pairs.features(spun)[sample]))[:, -1]
        odds = torch.cat([outputs.native[tensor(sample)], -random])

        kind = tensor(backbone.kind)
        kinds = network.residue_kinds(backbone, pairs, outputs.messages)
        kind_gain = (kinds[torch.arange(len(kind)), :, kind] - network.kind_prior[kind, None]).mean(0)
        states = (network.residue_states(backbone) - network.state_prior) * tensor(
            observed_states(backbone, pairs)
        )

        jitter = rng.normal(0, noise / 2, native.coords.shape).astype(np.float32)
        atoms = Atoms.of(replace(native, coords=native.coords + jitter), backbone)
        rows = np.flatnonzero(rng.random(len(atoms.classes)) < _SAMPLE)
        classes = tensor(atoms.classes[rows])
        shells, burial = (
            (part.gather(1, classes[:, None])[:, 0] - network.class_prior[classes]).mean()
            for part in network.atom_classes(*(features[rows] for features in atoms.environments()))
        )
        return {
            "pairs": 3 * pair_gain.mean(),
            "orientation": (F.logsigmoid(odds) + np.log(2)).sum() / max(len(odds), 1),
            "contacts": kind_gain[0],
            "torsions": kind_gain[1],
            "both": kind_gain[2] / 2,
            "sequence": states.sum(1).mean(),
            "shells": shells,
            "burial": burial,
        }


def _shaken(backbone: Backbone, noise: float, rng: np.random.Generator) -> Backbone:
    """Move each residue as a rigid body, so that its own shape does not betray how much noise there is."""
    count = len(backbone.kind)
    atoms = _turned(backbone.atoms, small_rotations(count, noise / 3, rng), chem.CA)
    atoms += rng.normal(0, noise, (count, 1, 3))
    torsions = backbone.torsions + rng.normal(0, noise / 2, (count, 3)).astype(np.float32)
    return replace(backbone, atoms=atoms, torsions=torsions)


def _turned(atoms: np.ndarray, rotations: np.ndarray, pivot: int) -> np.ndarray:
    centre = atoms[:, pivot, None]
    return (atoms - centre) @ rotations.astype(np.float32) + centre
