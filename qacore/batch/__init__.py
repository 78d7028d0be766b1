"""Many files at once, where a bad one gets an error row and the rest go on."""
