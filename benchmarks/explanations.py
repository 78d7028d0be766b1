"""How well each colouring finds wrong residues, and how well `local` is calibrated.

python benchmarks/explanations.py DATASET
"""

import copy
import sys

import numpy as np
import torch
from scipy import stats

import qacore
from qacore.explain.gradcam import gradcam_values
from qacore.models.loading import load_3dcnn
from qacore.models.sparse.network import SparseCnn3d
from qacore.report.tables import aligned
from qacore.structure.neighbours import pairs_within
from qacore.train.dataset import Decoy, load_targets
from qacore.train.metrics import pearson

POSES, DECOYS = 12, 8  # for Grad-CAM, on decoys evenly spaced in quality
WRONG = 0.5  # lDDT


def randomised(seed: int) -> SparseCnn3d:
    """The shipped 3DCNN with each layer's weights drawn anew at the same scale (Adebayo et al. 2018)."""
    torch.manual_seed(seed)
    network = copy.deepcopy(load_3dcnn("3dcnn").network)
    for layer in network.layers:
        if isinstance(layer, torch.nn.Conv3d | torch.nn.Linear):
            layer.weight.normal_(0, float(layer.weight.std()))
    return SparseCnn3d(network, frozen=True)


def colourings(decoy: Decoy, random: SparseCnn3d) -> dict[str, np.ndarray]:
    """By residue, higher for better. Burial is a control that knows nothing of quality."""
    structure = decoy.structure
    i, j, _ = pairs_within(structure.coords, 10.0)
    return {
        "true lDDT": decoy.residue_lddt,
        "local": qacore.score(structure).residue_quality,
        "Grad-CAM": qacore.score(structure, "3dcnn", poses=POSES, per_residue=True).residue_quality,
        "Grad-CAM, random weights": -structure.residue_means(
            gradcam_values(random, [structure], [10], POSES, 0)[0][0][0]
        ),
        "burial": structure.residue_means(np.bincount(np.append(i, j), minlength=len(structure.coords))),
    }


def figures(models: list[dict[str, np.ndarray]], name: str) -> list[float]:
    truth, values = (np.concatenate([model[key] for model in models]) for key in ("true lDDT", name))
    right, wrong = values[truth >= WRONG], values[truth < WRONG]
    auc = (
        stats.mannwhitneyu(right, wrong).statistic / len(right) / len(wrong)
        if len(right) * len(wrong)
        else np.nan
    )
    within = [
        np.nanmean([pearson(model[key], model[name]) for model in models])
        for key in ("true lDDT", "Grad-CAM")
    ]
    return [pearson(truth, values), within[0], auc, within[1]]


def calibration(title: str, estimate: np.ndarray, truth: np.ndarray) -> None:
    rows: list[list] = [[f"estimate, {title}", "count", "mean estimate", "mean true", "sd of true"]]
    for low in (0.0, 0.3, 0.45, 0.6, 0.75):
        high = 0.3 if low == 0 else 1.0 if low == 0.75 else low + 0.15
        if (inside := (estimate >= low) & (estimate < high) & np.isfinite(truth)).any():
            means = [estimate[inside].mean(), truth[inside].mean(), truth[inside].std()]
            rows.append([f"{low:.2f} to {high:.2f}", int(inside.sum()), *map(float, means)])
    print(aligned(rows), end="\n\n")


def main(dataset: str) -> None:
    targets = [target for target in load_targets(dataset) if target.native]
    decoys = [decoy for target in targets for decoy in target.decoys]
    scores = [qacore.score(decoy.structure) for decoy in decoys]
    calibration("models", *np.array([(s.quality, d.lddt) for s, d in zip(scores, decoys, strict=True)]).T)
    by_residue = [(s.residue_quality, d.residue_lddt) for s, d in zip(scores, decoys, strict=True)]
    calibration("residues", *np.hstack(by_residue))

    results = []
    for seed, target in enumerate(targets):
        random = randomised(seed)
        results.append([colourings(decoy, random) for decoy in target.thinned(DECOYS).decoys])
    rows: list[list] = [["colouring", "R in a target", "R in a model", "AUC", "R with Grad-CAM"]]
    for name in list(results[0][0])[1:]:
        rows.append([name, *np.nanmean([figures(models, name) for models in results], axis=0).tolist()])
    print(aligned(rows))


if __name__ == "__main__":
    main(sys.argv[1])
