"""MDL's structure-data file: molecules, each with its title and its data fields. A `.mol` file holds one."""

from typing import Any

import polars as pl

from lspool_cli.graph.columns import from_records
from lspool_cli.graph.graph import Graph
from lspool_cli.io.files.source import Source
from lspool_cli.io.tables.molecules import build_dataset, open_rdkit
from lspool_cli.io.values import infer_type


def read(source: Source) -> Graph:
    with open_rdkit(source.name) as chem:
        supplier = chem.SDMolSupplier()
        supplier.SetData(source.text().rstrip() + "\n", sanitize=False, removeHs=False)
        if None in (molecules := list(supplier)):
            raise source.error(f"molecule {molecules.index(None) + 1:,} is not a valid mol block; mend or remove it")
        fields = from_records(list(map(_list_fields, molecules)))
        columns = {name: infer_type(cells.cast(pl.String).replace("", None)) for name, cells in fields.items()}
        return build_dataset(chem, molecules, columns, source.name)


def _list_fields(molecule: Any) -> dict[str, str]:
    """A field such as `atom.prop.bead` has a value for each atom, which RDKit has given to the atoms."""
    fields = {name: molecule.GetProp(name) for name in molecule.GetPropNames() if not name.startswith("atom.")}
    return {"name": molecule.GetProp("_Name"), **fields}
