"""Bytes in and out: sources, atomic outputs, and rendering text."""
