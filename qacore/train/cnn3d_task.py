"""Training the 3DCNN: the paper's recipe, and one for thin data."""

import copy
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy.optimize import least_squares
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional as F

from qacore.defaults import GRADCAM_LAYER
from qacore.explain.gradcam import gradcam_values
from qacore.models.cnn3d import LAST_GRID_LAYER, Cnn3d
from qacore.models.posing import pose_scores
from qacore.models.sparse.field import Batch
from qacore.models.sparse.network import SparseCnn3d
from qacore.models.weights import Weights
from qacore.train.dataset import Decoy, Split, Target
from qacore.train.isotropic import IsotropicConv, towards_isotropic
from qacore.train.loop import Task, epoch_slice
from qacore.train.losses import margin_ranking_loss, sample_bins
from qacore.train.metrics import is_rankable, mean_ranking
from qacore.voxel.poses import random_poses, tiles

_PAPER_BATCH = 9
_VALIDATION_POSES, _VALIDATION_DECOYS = 2, 12


class PaperTask(Task):
    """Derevyanko et al. 2018: each step ranks nine decoys of one target, and the top-pick loss selects."""

    kind = "3dcnn"
    criterion = "loss"
    default_rate = 3e-4

    def __init__(
        self, split: Split, start: Weights | None, *, rate: float | None, seed: int, device: torch.device
    ) -> None:
        self.cnn = Cnn3d()
        if start:
            start.load_into(self.cnn)
        self.network: nn.Module = self.cnn.to(device)
        self.sparse = SparseCnn3d(self.cnn)
        self.targets = split.training + split.extra
        rankable = [target for target in split.validation if is_rankable(target.gdt_ts)]
        self.validation = [target.thinned(_VALIDATION_DECOYS) for target in rankable or split.validation]
        self.learning_rate, self.seed = rate or self.default_rate / (4 if start else 1), seed
        self.record = split.record(start)

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.network.parameters(), self.learning_rate, fused=True)

    def rate(self, step: int, steps: int) -> float:
        return 1 / (1 + 0.01 * (step // len(self.targets)))

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        target = self.targets[epoch_slice(len(self.targets), step, 1, self.seed)[0]]
        decoys = [target.decoys[index] for index in sample_bins(target.gdt_ts, _PAPER_BATCH, rng)]
        raw = self.sparse(self._pose(decoys, rng)[0])
        return margin_ranking_loss(raw, raw.new_tensor([decoy.gdt_ts for decoy in decoys]))

    def _pose(self, decoys: list[Decoy], rng: np.random.Generator) -> tuple[Batch, Tensor]:
        """One random pose of each decoy, or of its largest tile, and the true lDDT at each atom."""
        batches, labels, device = [], [], self.sparse.device
        for decoy in decoys:
            structure = decoy.structure
            atoms = max(tiles(structure.coords), key=len)
            types = torch.as_tensor(structure.atom_types[atoms], device=device)
            batches.append(Batch.of_poses(random_poses(structure.coords[atoms], 1, rng, device), types))
            labels.append(decoy.residue_lddt[structure.residue[atoms]])
        return Batch.join(batches), torch.as_tensor(np.concatenate(labels), device=device)

    def validate(self) -> dict[str, float]:
        """Also fits the map from raw scores to GDT_TS, which training does not use."""
        frozen = SparseCnn3d(self.cnn, frozen=True)
        truths = [target.gdt_ts for target in self.validation]
        raws = [
            pose_scores(frozen, [decoy.structure for decoy in target.decoys], _VALIDATION_POSES, 0).mean(
                axis=1
            )
            for target in self.validation
        ]
        raw, truth = np.concatenate(raws), np.concatenate(truths)

        def errors(line: np.ndarray) -> np.ndarray:
            return np.append(expit(line[1] - line[0] * raw) - truth, 0.1 * (line - [1, 0]))

        slope, offset = least_squares(errors, [1, 0], bounds=([0.05, -np.inf], np.inf)).x
        self.cnn.calibration[:] = torch.tensor([slope, offset])
        figures = mean_ranking(truths, [expit(offset - slope * scores) for scores in raws])
        return figures | {"error": float(np.abs(expit(offset - slope * raw) - truth).mean())}

    def tensors(self) -> dict[str, Tensor]:
        """With a colour scale for each layer: the 90th percentile of Grad-CAM over poor validation decoys."""
        cnn = copy.deepcopy(self.cnn).requires_grad_(False)
        frozen, layers = SparseCnn3d(cnn, frozen=True), range(1, LAST_GRID_LAYER + 1)
        worst = [target.decoys[target.gdt_ts.argmin()].structure for target in self.validation[:8]]
        values = np.hstack(gradcam_values(frozen, worst, layers, 1, 0)[0])
        scales = [np.percentile(layer[layer > 0], 90) if layer.any() else 1.0 for layer in values]
        cnn.gradcam_scale[1:] = torch.tensor(scales)
        return cnn.state_dict()


class ThinDataTask(PaperTask):
    """Gets more from each decoy, for data sets far smaller than the paper's.

    Two middle layers also predict each atom's lDDT, which gives a thousand labels a decoy instead of one.
    The score regresses GDT_TS as well as ranking it. The early filters are steered towards
    isotropy, and the late ones are isotropic.
    """

    criterion = "pearson"
    default_rate = 2e-3
    gradient_limit = 1.0
    _TARGETS, _DECOYS = 2, 3
    _EARLY = 14
    _PROBED = {GRADCAM_LAYER: 32, 13: 64}  # noqa: RUF012 (layer: channels)
    # After these steps, batch norm keeps its statistics: a small batch's follow its proteins' size.
    _LIVE_NORM_STEPS = 400

    def __init__(
        self, split: Split, start: Weights | None, *, rate: float | None, seed: int, device: torch.device
    ) -> None:
        super().__init__(split, start, rate=rate, seed=seed, device=device)
        self.live_steps = 0 if start else self._LIVE_NORM_STEPS
        self.probes = nn.ModuleList(nn.Linear(channels, 1) for channels in self._PROBED.values()).to(device)
        early, late = self.cnn.span(0, self._EARLY), self.cnn.span(self._EARLY)
        self.stand_ins = {layer: IsotropicConv(layer) for layer in late if isinstance(layer, nn.Conv3d)}
        self.late = nn.Sequential(
            *(self.stand_ins[layer] if isinstance(layer, nn.Conv3d) else layer for layer in late)
        )
        self.network = nn.ModuleList([early, self.late, self.probes])
        for conv, stand_in in self.stand_ins.items() if start else ():
            stand_in.read_from(conv)
        for layer in self.cnn.layers:
            if isinstance(layer, nn.BatchNorm3d):
                layer.momentum = 0.03
        for layer in early:
            if isinstance(layer, nn.Conv3d):
                steer = partial(towards_isotropic, freedom=0.5)
                layer.weight.register_hook(steer)
                layer.weight.data = layer.weight.data if start else 2 * steer(layer.weight.data)
        self.targets, self.chances = split.draws(_worth, extra_share=0.5, balance=0)

    def optimizer(self) -> torch.optim.Optimizer:
        early = [*self.cnn.span(0, self._EARLY).parameters(), *self.probes.parameters()]
        groups: list[dict] = [
            {"params": early},
            {"params": self.late.parameters(), "lr": self.learning_rate / 10},
        ]
        return torch.optim.Adam(groups, self.learning_rate, betas=(0.9, 0.99), fused=True)

    def rate(self, step: int, steps: int) -> float:
        return Task.rate(self, step, steps)

    def loss(self, step: int, rng: np.random.Generator) -> Tensor:
        self.network.train(step < self.live_steps)
        targets = [
            self.targets[index] for index in rng.choice(len(self.targets), self._TARGETS, p=self.chances)
        ]
        sizes = [min(self._DECOYS, len(target.decoys)) for target in targets]
        decoys = [
            t.decoys[i]
            for t, size in zip(targets, sizes, strict=True)
            for i in sample_bins(t.gdt_ts, size, rng)
        ]
        batch, lddt = self._pose(decoys, rng)
        sample = torch.as_tensor(rng.random(len(lddt)) < 0.25, device=lddt.device) & lddt.isfinite()

        field, done = self.sparse.start(batch, GRADCAM_LAYER), GRADCAM_LAYER
        loss = lddt.new_zeros(())
        for layer, probe in zip(self._PROBED, self.probes, strict=True):
            field, done = self.sparse.advance(field, done, layer), layer
            logits = replace(field, values=probe(field.values) / 4)
            estimate = self.sparse.read(logits, layer, batch.pose, batch.coords)[sample, 0].sigmoid()
            loss = loss + 2 * F.mse_loss(estimate, lddt[sample], reduction="sum") / max(len(estimate), 1)
        raws = self.late(self.sparse.advance(field, done, self._EARLY).dense())[:, 0]
        truths = raws.new_tensor([decoy.gdt_ts for decoy in decoys])
        for raw, truth in zip(raws.split(sizes), truths.split(sizes), strict=True):
            error = torch.sigmoid(-raw) - truth
            # The differences within a target matter more than its level.
            regression = 0.3 * error.square().mean() + 0.7 * (error - error.mean()).square().mean()
            loss = loss + (regression + 0.02 * margin_ranking_loss(raw, truth)) / len(sizes)
        return loss

    def validate(self) -> dict[str, float]:
        for conv, stand_in in self.stand_ins.items():
            stand_in.write_to(conv)
        return super().validate()


def _worth(target: Target) -> float:
    """How often to draw a target: more for many and varied decoys, less for large ones, which are slow."""
    size = len(target.decoys[0].structure)
    return (
        min(len(target.decoys), 16) ** 0.5 * min(np.ptp(target.gdt_ts) + 0.1, 0.5) * min(170 / size, 1) ** 1.5
    )
