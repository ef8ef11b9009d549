"""Refuses, as what they are, files that lspool does not read. Most of them would split into rows and cells."""

import re
from http import HTTPStatus

from lspool_cli.io.files.source import Source, suffix_of

CONVERT = "which lspool does not read; save it as GraphML or CSV"
HYPERGRAPH = "this is a hypergraph, which lspool does not read; list each member with its group, and add --bipartite"
FAILURES = "|".join(re.escape(status.phrase) for status in HTTPStatus if status >= HTTPStatus.BAD_REQUEST)
BY_CONTENT = {
    r"(?s)(?=<[a-z][\w:-]*[\s>]).*</[a-z][\w:-]*>|<html": "this is a web page or other markup; fetch the file again",
    rf"(?:[45]\d\d:? )?(?:{FAILURES})\s*\Z": "this is a server's error message; fetch the file again",
    r"version https://git-lfs": "this is a pointer to a file in Git LFS; fetch the file with git lfs pull",
    r"t # \d+\s+v \d": f"this is a gSpan file, {CONVERT}",
    r"(?:[^\s:,;#%]+:(?: .*)?\n){2}": "each row seems to be a node and its neighbours; add --from adjlist",
    r"\[?\(['\w]+, ?['\w]+[^()\n]*\)(?:,|\s*\n\()": "the rows are Python tuples; remove their brackets",
    r"nodedef>": f"this is a GDF file, {CONVERT}",
    r"dl[\s,]+n[rc]?\s*=": f"this is a UCINET DL file, {CONVERT}",
    r"(?:#.*\s+)*+LEDA\.GRAPH": f"this is a LEDA graph, {CONVERT}",
    r"<NUMBER OF ": "this is a TNTP file; remove the lines above its header, and the ~ and ; around its rows",
    r"(?:#.*\s+)*+@?(?:prefix\s+[\w-]*:|base)\s*<": "this is Turtle, which lspool does not read; save it as N-Triples",
    r"(?:#.*\s+)*+(?:(?:ST)?C?N?OFF\s+(?:#.*\s+)*+\d|ply\s+format )": f"this is a mesh, {CONVERT}",
}
BY_SUFFIX = {".hgr": HYPERGRAPH} | {
    suffix: f"this is a {suffix} file, {CONVERT}" for suffix in (".tgf", ".lgl", ".lgf", ".obj", ".vna", ".cnf")
}
FOREIGN_SUFFIXES = (".gdf", ".xls", ".ods", ".dl", ".tlp", ".gt", ".rds", ".rdata", ".mat", ".pkl", ".gpickle")
FOREIGN_SIGNATURES = {
    b"\x93NUMPY": "this is one NumPy array; save it with numpy.savez under the name edges, or as a SciPy sparse matrix",
    b"\x89HDF": "this is an HDF5 file, such as AnnData's; save its graph with scipy.sparse.save_npz",
    b"SQLite format 3": "this is an SQLite database or a GeoPackage; save its edges as CSV or GeoJSON",
    b"ARROW1": "this is an Arrow or Feather file; save it as Parquet",
    b"\xd0\xcf\x11\xe0": "this is an older Office file; save it as .xlsx or CSV",
    b"%PDF-": "this is a PDF, not a graph",
}


def refuse_foreign(source: Source) -> None:
    """Whatever the options say."""
    for signature, cause in FOREIGN_SIGNATURES.items():
        if source.data.startswith(signature):
            raise source.error(cause)
    if (suffix := suffix_of(source.name)) in FOREIGN_SUFFIXES:
        raise source.error(f"lspool does not read {suffix} files; save it as GraphML or CSV")
    if suffix == ".safetensors":
        raise source.error("this is a model, not a graph; pass it with --weights")


def refuse_lookalike(source: Source) -> None:
    head = source.data[: 1 << 14].decode(errors="replace").lstrip("\ufeff \t\r\n")
    for pattern, cause in BY_CONTENT.items():
        if re.match(pattern, head, re.IGNORECASE):
            raise source.error(cause)
    if (suffix := suffix_of(source.name)) in BY_SUFFIX:
        raise source.error(BY_SUFFIX[suffix])
