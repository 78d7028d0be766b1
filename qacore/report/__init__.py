"""Tables, plots and colour scales."""
