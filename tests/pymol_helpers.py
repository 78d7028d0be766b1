"""Looking at PyMOL's state."""

import subprocess
import sys

import numpy as np
from pymol import cmd, setting


def atoms(expression, selection="all"):
    values = []
    cmd.iterate(selection, f"values.append(({expression}))", space={"values": values})
    return values


def snapshot():
    """All that qa_restore must leave as it was."""
    per_atom = atoms("model, index, color, b, reps, s.label_connector_color")
    names = cmd.get_names("all"), cmd.get_names("all", enabled_only=1), cmd.get_wizard_stack()
    settings = {name: cmd.get(name) for name in setting.get_name_list()}
    return per_atom, cmd.get_coords().tolist(), names, np.round(cmd.get_view(), 4).tolist(), settings


def colours(selection):
    return np.array([cmd.get_color_tuple(index) for index in atoms("color", selection)])


def pymol(*commands, flags="-ckq", **options):
    arguments = [word for command in commands for word in ("-d", command)]
    command = [sys.executable, "-m", "pymol", flags, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120, **options)
    return result.stdout + result.stderr
