"""Files to atoms: reading, atom types, and comparison with a native."""
