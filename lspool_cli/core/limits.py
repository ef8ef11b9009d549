"""Sizes past which lspool refuses at once, rather than run out of memory or time."""

DECOMPRESSED_BYTES = 4 * 2**30
DECOMPRESSED_FREELY = 256 * 2**20  # beyond this, also at most DECOMPRESSION_RATIO times the file's size
DECOMPRESSION_RATIO = 200
XML_DEPTH = 256
XML_ENTITY_CHARACTERS = 1000
DECLARED_ITEMS = 50_000_000  # nodes or graphs that a file states by number, without listing them
TABLE_CELLS = 1_000_000_000
OVERLAP_EDGES = 50_000_000
DIFFPOOL_SHARES = 50_000_000  # nodes × clusters
FEATURE_CATEGORIES = 1000
PICTURE_NODES = 250_000
PICTURE_EDGES = 1_000_000
