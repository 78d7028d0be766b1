"""What scoring and explaining return."""

from dataclasses import dataclass, field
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
