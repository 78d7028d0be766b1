"""The 3DCNN, evaluated exactly on the occupied cells alone.

A protein fills a few per cent of the box, and as no layer pads, each layer is one constant vector
everywhere else. `field` defines the layers on that representation in torch, for any device. `cpu` puts
numba kernels in their place on a CPU, and `network` runs a `Cnn3d` with them.
"""
