"""The capsule networks of de Jesus et al. 2018."""
