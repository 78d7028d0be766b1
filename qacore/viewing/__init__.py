"""What the commands of PyMOL and ChimeraX share. Nothing here imports a viewer."""
