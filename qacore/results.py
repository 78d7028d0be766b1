"""What scoring, classifying and explaining return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from qacore.structure.structure import Structure

if TYPE_CHECKING:
    from qacore.structure.compare import Comparison


@dataclass(frozen=True)
class GradCam:
    """Grad-CAM at each atom of `structure`: high where the 3DCNN finds grounds for a worse score."""

    layer: int
    atom_values: np.ndarray = field(repr=False)  # (A,) 0 or more, as a mean over poses
    scale: float  # the value that counts as worst; it is stored with the weights, so all models share it
    structure: Structure = field(repr=False)

    @property
    def atom_quality(self) -> np.ndarray:
        """(A,) from 1 where Grad-CAM is zero to 0 where it reaches `scale`."""
        return 1 - np.minimum(self.atom_values / self.scale, 1)


@dataclass(frozen=True)
class Score:
    """One model's estimated quality. It is comparable only with that of models of the same sequence."""

    model: str  # the network, as it was named
    quality: float  # from 0 to 1; higher is better
    estimates: str  # "lDDT" or "GDT_TS"
    structure: Structure = field(repr=False)  # what was scored
    residue_quality: np.ndarray | None = field(default=None, repr=False)  # (R,) in the order of `structure`
    pose_scores: np.ndarray | None = field(default=None, repr=False)  # 3dcnn: the raw score in each pose
    gradcam: GradCam | None = field(default=None, repr=False)  # 3dcnn, with `per_residue`
    comparison: "Comparison | None" = None  # with a native
    warnings: tuple[str, ...] = ()

    @property
    def raw(self) -> float | None:
        """The 3DCNN's score s, as a mean over poses; lower is better."""
        return None if self.pose_scores is None else float(self.pose_scores.mean())

    @property
    def sd(self) -> float | None:
        """The standard deviation of the raw score over poses."""
        return None if self.pose_scores is None else float(self.pose_scores.std())

    @property
    def atom_quality(self) -> np.ndarray:
        """(A,) the values to colour atoms by. For `3dcnn`, the score must be made with `per_residue`."""
        if self.gradcam:
            return self.gradcam.atom_quality
        if self.residue_quality is None:
            raise ValueError("this score was made without per_residue=True")
        return self.residue_quality[self.structure.residue]

    @property
    def status(self) -> str:
        return "warning" if self.warnings else "ok"

    @property
    def message(self) -> str:
        """The warnings, and what was left out."""
        left_out = [f"left out {', '.join(self.structure.left_out)}"] if self.structure.left_out else []
        return "; ".join([*self.warnings, *left_out])


@dataclass(frozen=True)
class Classification:
    """One chain's class."""

    model: str  # the classifier, as it was named
    label: str  # the class with the longest capsule, or "unknown" if all are short
    probabilities: dict[str, float]  # of each class, then of "unknown"; NaN if the chain cannot be judged
    capsules: np.ndarray = field(repr=False)  # (K, D) each class's activation vector
    structure: Structure = field(repr=False)  # the chain
    off_grid: np.ndarray = field(repr=False)  # (A,) the atoms that the network did not see
    warnings: tuple[str, ...] = ()

    @property
    def chain(self) -> str:
        return str(self.structure.chain[0])

    @property
    def classes(self) -> list[str]:
        return list(self.probabilities)[:-1]

    @property
    def confidence(self) -> float:
        """The calibrated probability of `label`."""
        return self.probabilities[self.label]

    @property
    def status(self) -> str:
        return "warning" if self.warnings else "ok"

    @property
    def message(self) -> str:
        return "; ".join(self.warnings)


@dataclass(frozen=True)
class Effect:
    """What changing one part does: a row of de Jesus et al. 2018, Table 7."""

    name: str
    atoms: np.ndarray = field(repr=False)  # indices into the chain's atoms
    label: str  # after the change
    confidence: float
    norms: np.ndarray  # (K,) how far each class's capsule moved
    capsules: np.ndarray = field(repr=False)  # (K, D) after the change

    @property
    def movement(self) -> float:
        """How far all the capsules moved, as one norm."""
        return float(np.linalg.norm(self.norms))


@dataclass(frozen=True)
class ChannelScore:
    name: str
    lengths: np.ndarray  # (K,) of the capsules, when the network sees this channel alone
    norms: np.ndarray  # (K,) how far they move without this channel


@dataclass(frozen=True)
class Sensitivity:
    """What one chain's class rests on."""

    classification: Classification  # before any change
    change: str
    effects: list[Effect] = field(repr=False)
    _score_channels: Callable[[], list[ChannelScore]] = field(repr=False)

    @cached_property
    def channels(self) -> list[ChannelScore]:
        """The score of each input channel, as in the paper's Figure 8."""
        return self._score_channels()

    @property
    def structure(self) -> Structure:
        return self.classification.structure

    @property
    def atom_values(self) -> np.ndarray:
        """(A,) the mean movement of the parts that hold each atom; NaN for an atom in none, or off the grid."""
        sums, counts = np.zeros((2, len(self.structure.coords)))
        for effect in self.effects:
            sums[effect.atoms] += effect.movement
            counts[effect.atoms] += 1
        return sums / np.where((counts > 0) & ~self.classification.off_grid, counts, np.nan)

    @property
    def residue_values(self) -> np.ndarray:
        """(R,) the greatest of each residue's `atom_values`."""
        starts = np.searchsorted(self.structure.residue, np.arange(len(self.structure)))
        return np.fmax.reduceat(self.atom_values, starts)

    def plot(self, path: str | Path) -> None:
        """Draw the activation vectors, the channels' scores and the movement along the chain."""
        from qacore.report.capsule_plots import plot_sensitivity

        plot_sensitivity([self], Path(path))
