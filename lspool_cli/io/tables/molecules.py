"""Molecules as a dataset, with a node for each atom and an edge for each bond. RDKit parses them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from lspool_cli.core.arrays import offsets_of
from lspool_cli.core.errors import LspoolError
from lspool_cli.core.text import count_of
from lspool_cli.graph.columns import Columns, from_records
from lspool_cli.graph.graph import Graph, Legend
from lspool_cli.graph.roles import Role
from lspool_cli.io.declared import are_names, number_nodes
from lspool_cli.io.tables.parts import Rows
from lspool_cli.io.tables.table import Header, Table, join_tables
from lspool_cli.io.values import blank_words, names_of
from lspool_cli.options.reading import ReadOptions

SMILES = re.compile(r"(?:(?:can|canonical|iso|isomeric|standard|rdkit)[\W_]?)?smiles", re.IGNORECASE)  # a title
NAMING_SHARE = 0.9  # of the molecules, that an attribute must tell apart to name them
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
    title = next(filter(SMILES.fullmatch, titles), None)
    if title is None or options.header is False or options.columns:
        return None
    if options.directed or options.weight_column or options.bipartite:
        raise LspoolError(f"the column {title} makes these molecules; for a table of edges, add --columns", top.name)
    table = join_tables(list(rows.under(Header(titles, [titles])).read()))
    columns = table.read_columns([table.keys()[title]], options.missing or ())
    return parse_smiles(table, columns | {title: blank_words(columns[title], options.missing or ())}, title)


def parse_smiles(table: Table, columns: Columns, title: str) -> Graph:
    """Each row with a SMILES is a graph, and the columns are the graphs' attributes."""
    rows, blank = columns[title].is_not_null().arg_true(), columns[title].null_count()
    with open_rdkit(table.name) as chem:
        molecules = [chem.MolFromSmiles(text, sanitize=False) for text in columns[title].gather(rows)]
        if None in molecules:
            row = rows[molecules.index(None)]
            raise table.error(f"{columns[title][row][:60]!r} is not valid SMILES; mend or remove this row", row)
        graph = build_dataset(
            chem, molecules, {name: cells.gather(rows) for name, cells in columns.items()}, table.name
        )
    graph = replace(graph, graph_names=_name_molecules(columns, len(table)).gather(rows))
    return graph.with_notes(f"left out {count_of(blank, 'row')} without a SMILES") if blank else graph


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
        listed = [name.split(".", 2)[-1] for name in molecule.GetPropNames() if name.startswith("atom.")]
        for number, atom in enumerate(molecule.GetAtoms()):
            names.append(f"{atom.GetSymbol()}{number + 1}")
            atoms.append(
                _describe_atom(atom, listed) | (dict(zip(AXES, places[number], strict=True)) if places else {})
            )
    source, target = np.array(ends, np.int32).reshape(-1, 2).T.copy()
    notes = [f"{count_of(len(molecules), 'molecule')}, with hydrogens as a count at each atom"]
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
        legend=Legend({name: Role.IDENTITY for name in (*AXES, "atom_map") if name in node_data}),  # so no features
    )


def _describe_atom(atom: Any, listed: Sequence[str]) -> dict[str, Any]:
    """What every atom has, and then its number in a map and the properties that the file has `listed`."""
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
        **{name: own[name] for name in listed if name in own},
    }


def _name_molecules(graph_data: Columns, count: int) -> pl.Series:
    """By the first attribute that is called like a name or an id, or else by number. Namesakes get both."""
    numbers = number_nodes(count)
    for names in (names_of(graph_data[title]) for title in graph_data if title.lower().endswith(("name", "id"))):
        named = names.zip_with(names.is_unique() & names.is_not_null(), names.fill_null("") + "#" + numbers)
        if names.drop_nulls().n_unique() >= NAMING_SHARE * count and are_names(named):
            return named
    return numbers
