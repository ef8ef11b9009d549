"""How well a coarse graph stands for its original. A measure that does not apply is None."""
