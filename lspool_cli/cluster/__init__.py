"""Finds clusters without training. `engine` has the algorithm, and `purposes` says what it is to preserve."""
