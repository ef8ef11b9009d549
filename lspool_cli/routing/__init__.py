"""Shortest routes over the costs of travel."""
