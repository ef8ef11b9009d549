"""A model's features of the data that it was trained on give away that data's labels. This says where."""

from dataclasses import replace

from lspool_cli.coarsen.result import Result

SPLIT = "pool_split"


def with_seen_labels(result: Result) -> Result:
    """Adds a note, and gives each graph of a dataset the part of the split that it was in."""
    model = result.settings.model
    if model is None or model.card is None or model.card.objective.target is None:
        return result
    split, parts = model.card.split, model.card.parts(result.source, model.schema)
    if parts is None:
        return result
    note = f"pool_x has seen the labels of the {len(split.train):,} {split.unit} that these weights were trained on"
    if split.unit == "nodes":
        return replace(result, notes=(*result.notes, f"{note}; lspool predict gives each node's split"))
    graphs = (replace(level.graph, graph_data=level.graph.graph_data | {SPLIT: parts}) for level in result.levels)
    levels = tuple(replace(level, graph=graph) for level, graph in zip(result.levels, graphs, strict=True))
    return replace(result, levels=levels, notes=(*result.notes, f"{note}; the held-out ones have {SPLIT} = test"))
