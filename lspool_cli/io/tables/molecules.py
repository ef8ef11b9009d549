"""Molecules as a dataset, with a node for each atom and an edge for each bond. RDKit parses them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.core.arrays import offsets_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.graph.columns import Columns, find, from_records
from lspool_cli.graph.graph import Graph, Legend
from lspool_cli.graph.roles import Role
from lspool_cli.io.declared import are_names, number_nodes
from lspool_cli.io.tables.parts import Rows
from lspool_cli.io.tables.table import Header, Table, join_tables
from lspool_cli.io.values import names_of
from lspool_cli.options.reading import ReadOptions

SMILES = ("smiles", "canonical_smiles", "isomeric_smiles")  # the titles of the column, in any letter case
AXES = ("x", "y", "z")


@contextmanager
def open_rdkit(file: str) -> Iterator[Any]:
    """Yields RDKit's `Chem`. Its own log is off meanwhile, because lspool reports what fails."""
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise LspoolError('these are molecules, which need RDKit: pip install "lspool[molecules]"', file) from None
    with rdBase.BlockLogs():
        yield Chem


def as_molecules(rows: Rows, options: ReadOptions) -> Graph | None:
    """A table with a column of SMILES, unless the options make it a table of edges."""
    top = rows.top.without_marked()
    titles = list(top.names) if top.is_typed or not len(top) else top.row(0)
    if options.columns or options.header is False or not find(titles, *SMILES):
        return None
    if options.directed or options.weight_column or options.bipartite:
        raise LspoolError("the smiles column makes these molecules; for a table of edges, add --columns", top.name)
    table = join_tables(list(rows.under(Header(titles, [titles])).read()))
    title = str(find(places := table.keys(), *SMILES))
    return parse_smiles(table, table.read_columns([places[title]], options.missing or ()), title)


def parse_smiles(table: Table, columns: Columns, title: str) -> Graph:
    """Each row is a graph, and the columns are the graphs' attributes."""
    with open_rdkit(table.name) as chem:
        molecules = [chem.MolFromSmiles(text, sanitize=False) for text in columns[title].fill_null("")]
        if None in molecules:
            row = molecules.index(None)
            raise table.error(f"{columns[title][row][:60]!r} is not valid SMILES; mend or remove this row", row)
        return build_dataset(chem, molecules, columns, table.name)


def build_dataset(chem: Any, molecules: Sequence[Any], graph_data: Columns, file: str) -> Graph:
    """Takes molecules that RDKit has not sanitised. One that breaks its rules of valence is kept as it is written."""
    if not molecules:
        raise LspoolError("no molecule was found", file)
    molecules = [chem.RemoveHs(molecule, updateExplicitCount=True, sanitize=False) for molecule in molecules]
    unsound = sum(bool(chem.SanitizeMol(molecule, catchErrors=True)) for molecule in molecules)
    atoms, bonds, names, ends = list[dict[str, Any]](), list[dict[str, Any]](), list[str](), list[tuple[int, int]]()
    for molecule in molecules:
        molecule.UpdatePropertyCache(strict=False)
        chem.AssignStereochemistry(molecule, cleanIt=True)
        for bond in molecule.GetBonds():
            ends.append((len(atoms) + bond.GetBeginAtomIdx(), len(atoms) + bond.GetEndAtomIdx()))
            bonds.append({"bond": bond.GetBondType().name.lower(), "stereo": bond.GetStereo().name[6:].lower()})
        places = molecule.GetConformer().GetPositions().tolist() if molecule.GetNumConformers() else None
        for number, atom in enumerate(molecule.GetAtoms()):
            names.append(f"{atom.GetSymbol()}{number + 1}")
            atoms.append(_describe_atom(atom) | (dict(zip(AXES, places[number], strict=True)) if places else {}))
    source, target = np.array(ends, np.int32).reshape(-1, 2).T.copy()
    notes = [f"{len(molecules):,} molecules, with hydrogens as a count at each atom"]
    notes += [f"{unsound:,} break the rules of valence or aromaticity, and are taken as written"] if unsound else []
    node_data = from_records(atoms)
    return Graph(
        pl.Series(names, dtype=pl.String),
        source,
        target,
        None,
        np.zeros(len(molecules), bool),
        _name_molecules(graph_data, len(molecules)),
        offsets_of([molecule.GetNumAtoms() for molecule in molecules]),
        offsets_of([molecule.GetNumBonds() for molecule in molecules]),
        node_data,
        from_records(bonds),
        graph_data,
        tuple(notes),
        legend=Legend({axis: Role.IDENTITY for axis in AXES if axis in node_data}),  # a drawing, and so no feature
    )


def _describe_atom(atom: Any) -> dict[str, Any]:
    """What every atom has, and then the properties that the file gives it, such as its number in a map."""
    own = atom.GetPropsAsDict(includePrivate=False, includeComputed=False)
    return {
        "element": atom.GetSymbol(),
        "charge": atom.GetFormalCharge(),
        "hydrogens": atom.GetTotalNumHs(),
        "aromatic": atom.GetIsAromatic(),
        "in_ring": atom.IsInRing(),
        "isotope": atom.GetIsotope(),
        "chirality": atom.GetProp("_CIPCode") if atom.HasProp("_CIPCode") else "none",
        **({"atom_map": atom.GetAtomMapNum()} if atom.GetAtomMapNum() else {}),
        **{name: value for name, value in own.items() if not name.startswith("mol")},  # RDKit's own bookkeeping
    }


def _name_molecules(graph_data: Columns, count: int) -> pl.Series:
    """By the first attribute that is called like a name or an id and tells them apart; or else by number, from 1."""
    titles = (title for title in graph_data if title.lower().endswith(("name", "id")))
    found = (names for title in titles if are_names(names := names_of(graph_data[title])))
    return next(found, number_nodes(count))
