"""Classifying a chain of 170 residues, and scanning it against encoding and running it again for each residue."""

import numpy as np
from common import median_seconds, protein

import qacore
from qacore.models.loading import load_classifier


def main(options) -> None:
    chain, classifier = protein(170), load_classifier("ras-isoform", "cpu")

    def again() -> np.ndarray:
        spheres = classifier.spheres(chain)  # the frame is found once, as in the scan
        return np.stack(
            [classifier.capsules(spheres[chain.residue[spheres.atom] != row]) for row in range(170)]
        )

    def scan() -> np.ndarray:
        return np.stack([effect.capsules for effect in qacore.sensitivity(chain, device="cpu")[0].effects])

    classify, fast, plain = median_seconds(
        lambda: qacore.classify(chain, device="cpu"), scan, again, repeats=5
    )
    print(f"classify {classify:.3f} s; scan {fast:.3f} s; running again {plain:.2f} s, {plain / fast:.0f}x")
    print(f"the capsules differ by at most {np.abs(scan() - again()).max():.1e}")
