"""Data sets, decoy making, losses and the training loop (``python -m qacore.train``)."""
