"""The low end of a graph's Laplacian spectrum: signals that approximate it, and coarse weights that keep it."""
