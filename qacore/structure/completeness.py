"""Whether a structure has enough atoms to be judged. The networks read absent atoms as empty space."""

from qacore.structure.geometry import has_backbone
from qacore.structure.structure import Structure

# Shares of the side-chain atoms.
SIDE_CHAINS_NEEDED, SIDE_CHAINS_EXPECTED = 0.7, 0.95


def missing_atoms(structure: Structure) -> str:
    """Why the structure cannot be judged, or "" if it can."""
    if has_backbone(structure).mean() < 0.5:
        return "cannot be judged: most residues lack N, CA or C; rebuild all atoms first"
    if (share := structure.side_chain_share) < SIDE_CHAINS_NEEDED:
        if structure.bare.any():
            return (
                "cannot be judged: a chain is a bare backbone of GLY, ALA or UNK; build its side chains first"
            )
        return f"cannot be judged: {1 - share:.0%} of the side-chain atoms are missing; add them first"
    return ""
