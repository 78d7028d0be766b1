"""Atoms to grids: densities and poses."""
