"""The table of purposes: the values of --preserve."""

PURPOSES = ("structure", "spectrum", "distances", "features", "roles")  # each has a module in `purposes`
# The purposes whose clusters people read: they nest, take --start-from, and reach a count exactly.
OVERVIEWS = ("structure", "roles")
NATURAL = (*OVERVIEWS, "distances")  # those that have a size of their own, for --nodes auto
DEFAULT_PURPOSE = "structure"
