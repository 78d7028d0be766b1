"""Averages of residue features along the chain and through space."""

import numpy as np

from qacore.jit import kernel
from qacore.models.surroundings import Backbone, ResiduePairs

CONTEXTS = 6
Links = tuple[np.ndarray, np.ndarray, np.ndarray]  # two residues, and the weight of each for the other


class Neighbourhood:
    def __init__(self, backbone: Backbone, pairs: ResiduePairs) -> None:
        self.chain, count = backbone.chain, len(backbone.chain)
        self.in_space = (pairs.first.astype(np.int64), pairs.second.astype(np.int64), pairs.closeness)
        first, step = np.tile(np.arange(count), 2), np.repeat([1, 2], count)
        joined = np.append(self.chain, [-1, -1])[first + step] == self.chain[first]
        self.in_chain = (first[joined], (first + step)[joined], (1 - step[joined] / 3).astype(np.float32))
        self.size = 1 + pairs.sums(pairs.closeness, count)

    def contexts(self, features: np.ndarray) -> np.ndarray:
        """(R, CONTEXTS, F) from (R, F): the residue's own; a short and a long stretch; a small and a large
        ball; and its whole chain.
        """
        stretch, ball = _average(features, self.in_chain, 1), _average(features, self.in_space, 1)
        starts = np.flatnonzero(np.diff(self.chain, prepend=-1))
        chain = (np.add.reduceat(features, starts) / np.bincount(self.chain)[:, None])[self.chain]
        wider = _average(stretch, self.in_chain, 6), _average(ball, self.in_space, 3)
        return np.stack([features, stretch, wider[0], ball, wider[1], chain], axis=1, dtype=np.float32)


@kernel
def _average(features: np.ndarray, links: Links, rounds: int) -> np.ndarray:
    """Replace each row by the weighted mean of itself and its neighbours, `rounds` times."""
    first, second, weight = links
    for _ in range(rounds):
        sums, totals = features.copy(), np.ones((len(features), 1), np.float32)
        for link in range(len(first)):
            for i, j in ((first[link], second[link]), (second[link], first[link])):
                totals[i, 0] += weight[link]
                target, source, share = sums[i], features[j], weight[link]
                for column in range(len(source)):
                    target[column] += share * source[column]
        features = sums / totals
    return features
