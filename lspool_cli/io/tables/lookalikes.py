"""Refuses text that splits into rows and cells, but is no table of edges."""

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
    r"(?:OFF\s+\d|ply\s+format )": f"this is a mesh, {CONVERT}",
}
BY_SUFFIX = {".hgr": HYPERGRAPH} | {
    suffix: f"this is a {suffix} file, {CONVERT}" for suffix in (".tgf", ".lgl", ".lgf", ".obj", ".vna", ".cnf")
}


def refuse_lookalike(source: Source) -> None:
    head = source.data[: 1 << 14].decode(errors="replace").lstrip("\ufeff \t\r\n")
    for pattern, cause in BY_CONTENT.items():
        if re.match(pattern, head, re.IGNORECASE):
            raise source.error(cause)
    if (suffix := suffix_of(source.name)) in BY_SUFFIX:
        raise source.error(BY_SUFFIX[suffix])
