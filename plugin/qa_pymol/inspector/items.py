"""One model in the inspector, and the values that it can be coloured by."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qacore import defaults
from qacore.errors import InputError
from qacore.report.tables import Residues, Row
from qacore.results import Score

COLOURINGS = {
    "quality": "Local quality",
    "gradcam": "Grad-CAM",
    "sensitivity": "Capsule sensitivity",
    "plddt": "pLDDT in the file",
    "true": "True lDDT",
}
_GRADCAM_POSES = 12


@dataclass(frozen=True)
class Colouring:
    values: np.ndarray  # (A,) from 0 to 1, or NaN
    note: str = ""
    full_scale: float = 1.0


@dataclass(eq=False)
class Item:
    name: str
    row: Row
    score: Score | None = None
    b_factors: np.ndarray | None = None  # (A,)
    colourings: dict[str, Colouring] = field(default_factory=dict)  # those worked out so far

    def is_slow(self, by: str) -> bool:
        """Whether a network has yet to run for this colouring."""
        assert self.score
        scored_so = "gradcam" if self.score.gradcam else "quality"
        return by not in (*self.colourings, "plddt", "true", scored_so)

    def colouring(self, by: str, device: Any) -> Colouring:
        if by not in self.colourings:
            try:
                self.colourings[by] = self._work_out(by, device)
            except InputError as error:
                self.colourings[by] = self.blank(str(error))
        return self.colourings[by]

    def blank(self, note: str) -> Colouring:
        assert self.score
        return Colouring(np.full(len(self.score.structure.coords), np.nan), note)

    def residues(self, colouring: Colouring) -> Residues:
        assert self.score
        return Residues.of(self.score)._replace(quality=self.score.structure.residue_means(colouring.values))

    def _work_out(self, by: str, device: Any) -> Colouring:
        from qacore import api, classifying
        from qacore.viewing.commands import full_scale

        assert self.score and self.b_factors is not None
        score, structure = self.score, self.score.structure
        if by == "true":
            if not score.comparison:
                raise InputError("no native of this sequence is set")
            return Colouring(score.comparison.residue_lddt[structure.residue])
        if by == "plddt":
            low, high = self.b_factors.min(), self.b_factors.max()
            if low == high or low < 0 or high > 100:
                raise InputError("the B-factor column holds no pLDDT")
            return Colouring(self.b_factors / (100 if high > 1 else 1), "taking the B-factor column as pLDDT")
        if by == "sensitivity":
            chains = classifying.sensitivity(structure, device=device)
            top, labels = full_scale(chains), dict.fromkeys(chain.classification.label for chain in chains)
            values = np.concatenate([chain.atom_values for chain in chains]) / top
            return Colouring(values, f"{defaults.CLASSIFIER} says {', '.join(labels)}", top)
        if self.is_slow(by):
            model = "3dcnn" if by == "gradcam" else "local"
            score = api.score(structure, model, poses=_GRADCAM_POSES, per_residue=True, device=device)
        values = np.full(len(structure.coords), np.nan)
        values[np.isin(structure.source_index, score.structure.source_index)] = score.atom_quality
        return Colouring(values)
