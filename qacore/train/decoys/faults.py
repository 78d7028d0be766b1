"""The ways in which predictors fail, each applied to a draft backbone with a severity from 0 to 1."""

from dataclasses import replace

import numpy as np

from qacore.structure import chemistry as chem
from qacore.structure.geometry import small_rotations, superposition
from qacore.structure.neighbours import pairs_within
from qacore.structure.secondary import COIL
from qacore.train.decoys.assembly import HYDROPHOBICITY, assemble
from qacore.train.decoys.chain import Fragments, Trace, build
from qacore.train.decoys.recognition import align_to_template

_DONORS = 24  # of the library, which lend fragments and backbones to thread on
_MAX_ASSEMBLY = 500  # residues; assembly takes time in proportion to the cube


class Draft:
    """A backbone on its way from the native to a decoy."""

    def __init__(self, native: Trace, library: list[Trace], rng: np.random.Generator) -> None:
        self.native, self.library, self.donors, self.rng = native, library, library[:_DONORS], rng
        self.fragments = Fragments([native, *self.donors])
        self.atoms, self.torsions = native.atoms.copy(), native.torsions.copy()
        self.count = len(native.kind)
        self.polished = False
        self.hold = np.ones(self.count)  # how firmly each residue keeps its place in relaxation

    @property
    def trace(self) -> Trace:
        return replace(self.native, atoms=self.atoms, torsions=self.torsions)

    def drift(self, severity: float) -> None:
        """A distant template: the elements of the fold are shifted, and the whole is gently warped."""
        rng, size = self.rng, 1.6 * severity
        for segment in self._segments():
            centre = self.atoms[segment].mean(axis=(0, 1))
            turn = small_rotations(1, size * min(1.5 / len(segment), 0.15), rng)[0]
            self.atoms[segment] = (
                (self.atoms[segment] - centre) @ turn + centre + rng.normal(0, 0.6 * size, 3)
            )
        phases = self.atoms[:, chem.CA] @ rng.normal(0, 0.1, (3, 6)) + rng.uniform(0, 2 * np.pi, 6)
        self.atoms += (np.sin(phases) @ rng.normal(0, 0.35 * size, (6, 3)))[:, None]
        coil = self.native.secondary == COIL
        self.torsions[:, :2] += rng.normal(0, 0.12 * size, (self.count, 2)) * (0.3 + coil[:, None])

    def wrong_loops(self, severity: float) -> None:
        """Loops and ends are built from fragments, the exposed ones most often."""
        rng, burial = self.rng, self.trace.burial
        for segment in self._segments()[1:]:
            if rng.random() < severity * np.clip(1.5 - burial[segment[0]] / 14, 0.2, 1):
                before, after = 1 + rng.poisson(1 + 3 * severity, 2)
                self._remodel(segment[0] - before, segment[0] + after)
        first, last = np.minimum(rng.exponential(1 + 10 * severity, 2), self.count / 3).astype(int)
        self._remodel(0, first)
        self._remodel(self.count - last, self.count)

    def misalign(self, severity: float) -> None:
        """A misaligned template: stretches of the sequence slide along the right fold."""
        source, shift = np.arange(self.count), 0
        for segment in self._segments():
            if not shift or self.rng.random() < 0.6:
                slide = self.rng.choice([-1, 1]) * self.rng.choice([1, 1, 2, 2, 3, 4, 4, 7])
                shift = slide if self.rng.random() < 0.1 + 0.7 * severity else 0
            source[segment] += shift
        self._copy(self.trace, source)

    def misplace_domain(self, severity: float) -> None:
        """The part on one side of a hinge swings away, to a place where it clashes little."""
        rng = self.rng
        i, j, _ = pairs_within(self.atoms[:, chem.CB].copy(), 8.0)
        crossing = np.cumsum(np.bincount(i, minlength=self.count) - np.bincount(j, minlength=self.count))
        hinges = rng.integers(self.count // 6, self.count - self.count // 6, 4)
        hinge = hinges[(crossing[hinges] / np.minimum(hinges, self.count - hinges)).argmin()]
        pivot = self.atoms[hinge, chem.CA].copy()
        trials = [
            np.concatenate([self.atoms[:hinge], (self.atoms[hinge:] - pivot) @ turn + pivot]).astype(
                np.float32
            )
            for turn in small_rotations(12, 0.15 + 1.5 * severity, rng)
        ]
        self.atoms = min(trials, key=_clashes)
        self._remodel(hinge - 2, hinge + 3)

    def thread(self, severity: float) -> None:
        """A tidy wrong fold: the sequence on another protein's backbone, or far along its own."""
        rng = self.rng
        fitting = [donor for donor in self.donors if 0.9 * self.count <= len(donor.kind) <= 1.5 * self.count]
        template = fitting[rng.integers(len(fitting))] if fitting else self.native
        spare = len(template.kind) - self.count
        offsets = rng.integers(min(spare, 0) - 5, max(spare, 0) + 6, 8)
        if not fitting:
            offsets = rng.choice([-1, 1], 8) * rng.integers(5, 8 + int(severity * self.count / 4), 8)
        # Like a threading program, slide each stretch to where it best buries its hydrophobic residues.
        burial, liking = template.burial, HYDROPHOBICITY[self.native.kind]
        burial, liking = burial - burial.mean(), liking - liking.mean()

        def fit(rows: np.ndarray, offset: int) -> float:
            return liking[rows] @ burial[np.clip(rows + offset, 0, len(burial) - 1)]

        source = np.arange(self.count)
        offset = max(offsets, key=lambda offset: fit(source, offset))
        for rows in np.array_split(source.copy(), max(self.count // int(rng.integers(15, 60)), 1)):
            source[rows] += max(offset + np.arange(-2, 3), key=lambda offset: fit(rows, offset))
        self._copy(template, source)

    def misrecognise(self, severity: float) -> None:
        """A convincing wrong fold: of the whole library, the one that best suits the sequence."""
        segments = self._segments()
        fitting = [
            other for other in self.library if 0.85 * self.count <= len(other.kind) <= 1.3 * self.count
        ]
        if not fitting:
            return self.thread(severity)
        searched = [
            fitting[i] for i in self.rng.permutation(len(fitting))[: 1 + int(severity * len(fitting))]
        ]
        found = [(other, *align_to_template(self.native, segments, other)) for other in searched]
        template, _, source = max(found, key=lambda result: result[1])
        self._copy(template, source)

    def refold(self, severity: float) -> None:
        """Ab initio folding of the whole chain or of its last part, guided by some true contacts."""
        if self.count > _MAX_ASSEMBLY:
            return self.thread(severity)
        start = 0 if self.rng.random() < 0.7 else int(self.rng.integers(self.count // 3, 3 * self.count // 4))
        folded = assemble(self.native, start, self.fragments, (1 - severity) ** 2, self.rng)
        self.atoms, self.torsions = folded.atoms, folded.torsions
        self.hold[:] = 0.3

    def polish(self, severity: float) -> None:
        """Refinement, which makes a model tidier but no more right: it may move, and close hydrogen bonds."""
        self.polished = True
        self.hold *= 1 - severity

    def _segments(self) -> list[np.ndarray]:
        """The chain, cut at a random residue of each loop."""
        coil = self.native.secondary == COIL
        cuts = [0]
        for run in np.split(np.arange(self.count), np.flatnonzero(np.diff(coil)) + 1):
            for part in np.array_split(run, 1 + len(run) // 10) if coil[run[0]] else []:
                if cuts[-1] + 5 <= (cut := self.rng.choice(part)) <= self.count - 4:
                    cuts.append(cut)
        return np.split(np.arange(self.count), cuts[1:])

    def _copy(self, template: Trace, source: np.ndarray) -> None:
        """Put residue i where the template has residue source[i], and build what that leaves open."""
        inside = np.flatnonzero((source >= 0) & (source < len(template.kind)))
        rows = np.clip(source, 0, len(template.kind) - 1)
        self.atoms, self.torsions = template.atoms[rows], template.torsions[rows]
        joined = (np.diff(source) == 1) & np.append(template.bonded, False)[rows[:-1]]
        for at in np.flatnonzero(~joined & self.native.bonded).tolist():
            if inside[0] <= at < inside[-1]:
                reach = 2 + min(abs(source[at + 1] - source[at] - 1), 10) * 2 // 3
                self._remodel(at + 1 - reach, at + 1 + reach)
        self._remodel(0, inside[0])
        self._remodel(inside[-1] + 1, self.count)

    def _remodel(self, start: int, stop: int) -> None:
        """Build residues start to stop from fragments: of 30 tries, the one that best closes and avoids the rest."""
        start, stop = max(start, 0), min(stop, self.count)
        if not 0 < stop - start < self.count:
            return
        rows = np.arange(max(start - 1, 0), min(stop + 1, self.count))  # with an anchor on either side
        inner = (rows >= start) & (rows < stop)
        windows = np.minimum(start + np.arange(-((start - stop) // 4) * 4), self.count - 1).reshape(-1, 4)
        secondary = self.native.secondary[windows] * (self.rng.random() < 0.6)
        tries = np.tile(self.torsions[rows], (30, 1, 1))
        picked = self.fragments.pick(self.native.kind[windows], secondary, 30, self.rng)
        tries[:, inner] = picked.reshape(30, -1, 3)[:, : stop - start]

        anchors = np.flatnonzero(np.repeat(~inner, 5))
        here = self.atoms[rows].reshape(-1, 3)
        rest = np.delete(self.atoms[:, chem.CA], rows, axis=0)
        rest = rest[np.linalg.norm(rest - here.mean(axis=0), axis=1) < 10 + 3 * len(rows)]
        best = np.inf
        for torsions in tries:
            atoms = build(torsions).reshape(-1, 3)
            rotation, shift = superposition(atoms, here, anchors)
            atoms = atoms @ rotation + shift
            overlap = (np.square(atoms[chem.CA :: 5, None] - rest).sum(axis=2) < 20).sum()
            cost = np.square(atoms[anchors] - here[anchors]).mean() + 0.5 * overlap
            if cost < best:
                best = cost
                self.atoms[start:stop], self.torsions[start:stop] = (
                    atoms.reshape(-1, 5, 3)[inner],
                    torsions[inner],
                )
        self.hold[start:stop] = 0.1


def _clashes(atoms: np.ndarray) -> int:
    return len(pairs_within(atoms[:, chem.CA].copy(), 4.5)[0])
