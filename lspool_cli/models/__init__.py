"""Trained and hand-written weights: their configuration, features and files, and running them without torch."""
