"""Atoms and grids to numbers: the networks, their weight files and fast evaluation."""
