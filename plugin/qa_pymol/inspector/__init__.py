"""The decoy inspector: the models and their scores, their display in the viewer, and a Qt panel over both."""
