"""Making labelled decoys from natives."""
