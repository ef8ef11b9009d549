"""The built-in scorer, which needs no weights: signals, affinities and spectral weights."""
