"""Numbers to atoms: what a score rests on."""
