"""The twenty amino acids, their heavy atoms, and the 11 atom types of Derevyanko et al. 2018, Table I."""

import numpy as np

ATOM_TYPES = (
    "sulfur",
    "amide_n",
    "aromatic_n",
    "guanidinium_n",
    "ammonium_n",
    "carbonyl_o",
    "hydroxyl_o",
    "carboxyl_o",
    "sp2_c",
    "aromatic_c",
    "sp3_c",
)
CARBOXYL_O = ATOM_TYPES.index("carboxyl_o")

# Each atom is NAME:TYPE, with the types numbered as in Table I.
_BACKBONE = "N:2 CA:11 C:9 O:6"
_SIDE_CHAINS = {
    "ALA": "CB:11",
    "ARG": "CB:11 CG:11 CD:11 NE:4 CZ:9 NH1:4 NH2:4",
    "ASN": "CB:11 CG:9 OD1:6 ND2:2",
    "ASP": "CB:11 CG:9 OD1:8 OD2:8",
    "CYS": "CB:11 SG:1",
    "GLN": "CB:11 CG:11 CD:9 OE1:6 NE2:2",
    "GLU": "CB:11 CG:11 CD:9 OE1:8 OE2:8",
    "GLY": "",
    "HIS": "CB:11 CG:10 ND1:3 CD2:10 CE1:10 NE2:3",
    "ILE": "CB:11 CG1:11 CG2:11 CD1:11",
    "LEU": "CB:11 CG:11 CD1:11 CD2:11",
    "LYS": "CB:11 CG:11 CD:11 CE:11 NZ:5",
    "MET": "CB:11 CG:11 SD:1 CE:11",
    "PHE": "CB:11 CG:10 CD1:10 CD2:10 CE1:10 CE2:10 CZ:10",
    "PRO": "CB:11 CG:11 CD:11",
    "SER": "CB:11 OG:7",
    "THR": "CB:11 OG1:7 CG2:11",
    "TRP": "CB:11 CG:10 CD1:10 CD2:10 NE1:3 CE2:10 CE3:10 CZ2:10 CZ3:10 CH2:10",
    "TYR": "CB:11 CG:10 CD1:10 CD2:10 CE1:10 CE2:10 CZ:10 OH:7",
    "VAL": "CB:11 CG1:11 CG2:11",
}
_ATOMS = [[atom.split(":") for atom in f"{_BACKBONE} {side}".split()] for side in _SIDE_CHAINS.values()]

RESIDUES = tuple(_SIDE_CHAINS)
LETTERS = "ARNDCQEGHILKMFPSTWYV"
GLY, PRO = RESIDUES.index("GLY"), RESIDUES.index("PRO")

# An atom's slot is its place in its residue. The terminal OXT has the last slot.
N, CA, C, O, CB = range(5)  # noqa: E741
OXT = 14
SLOTS = OXT + 1
ATOM_COUNT = np.array([len(atoms) for atoms in _ATOMS])
SLOT_NAME = np.array([[name for name, _ in atoms] + [""] * (OXT - len(atoms)) + ["OXT"] for atoms in _ATOMS])
SLOT_TYPE = np.array(
    [[int(number) - 1 for _, number in atoms] + [-1] * (OXT - len(atoms)) + [CARBOXYL_O] for atoms in _ATOMS]
)

# Protonation states and disulfides, as force fields name them.
RESIDUE_ALIASES = {
    **dict.fromkeys(["HSD", "HSE", "HSP", "HID", "HIE", "HIP"], "HIS"),
    **dict.fromkeys(["CYX", "CYM", "CYD", "SEC"], "CYS"),
    **dict.fromkeys(["LYN", "LSN"], "LYS"),
    "ASH": "ASP",
    "GLH": "GLU",
    "MSE": "MET",
}
# AMBER's terminal residues, such as NALA and CHIE.
RESIDUE_ALIASES |= {
    end + name: RESIDUE_ALIASES.get(name, name)
    for end in "NC"
    for name in (*RESIDUES, "HID", "HIE", "HIP", "CYX")
}
_ANY_RESIDUE_ALIASES = {
    "OT1": "O",
    "O1": "O",
    "OC1": "O",
    "OCT1": "O",
    "OT2": "OXT",
    "O2": "OXT",
    "OC2": "OXT",
    "OCT2": "OXT",
    "OT": "OXT",
}
_ATOM_ALIASES = {"ILE": {"CD": "CD1"}, "MET": {"SE": "SD"}, "CYS": {"SE": "SG"}}


def parent_name(name: str) -> str:
    """The one of RESIDUES that a force field's name stands for, or "". A fourth letter marks a variant."""
    parent = RESIDUE_ALIASES.get(name, name[:3] if len(name) == 4 else name)
    return parent if parent in _SIDE_CHAINS else ""


def atom_slots(kind: int) -> dict[str, int]:
    """Every name that the atoms of residue `kind` go by, with its slot."""
    slots = {str(name): slot for slot, name in enumerate(SLOT_NAME[kind]) if name}
    aliases = _ANY_RESIDUE_ALIASES | _ATOM_ALIASES.get(RESIDUES[kind], {})
    return slots | {alias: slots[name] for alias, name in aliases.items()}
