"""The table of purposes: the values of --preserve."""

PURPOSES = ("structure", "spectrum", "distances", "features")  # each has a module in `purposes`
OVERVIEWS = ("structure",)  # those whose clusters people read: they nest, take --start-from, and reach a count exactly
NATURAL = (*OVERVIEWS, "distances")  # those that have a size of their own, for --nodes auto
DEFAULT_PURPOSE = "structure"
