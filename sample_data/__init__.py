"""Sample models, installed as `qacore.samples`. README.md gives their origin."""
