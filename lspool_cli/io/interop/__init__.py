"""Conversions to and from NetworkX, SciPy and PyTorch Geometric."""
