"""A model: trained and kept in one safetensors file, or a bare LSPool layer written by hand in YAML.

The files of older formats are migrated as they are read.
"""

import hashlib
import json
import math
import os
import re
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from lspool_cli.core.errors import LspoolError, UsageError
from lspool_cli.core.text import list_names
from lspool_cli.graph.columns import LABEL
from lspool_cli.io.files.source import Source, suffix_of
from lspool_cli.nn.architectures import ARCHITECTURES
from lspool_cli.nn.config import Config, read_yaml
from lspool_cli.nn.features import Feature, Schema
from lspool_cli.nn.group_network import GroupNetwork
from lspool_cli.nn.lspool import Vectors
from lspool_cli.nn.network import Stack
from lspool_cli.nn.packing import ATTRIBUTE, Span
from lspool_cli.nn.parts import Dimensions, FrozenKit, LocalSetLayer
from lspool_cli.nn.records import Card, Report
from lspool_cli.options.choices import DEFAULT_PURPOSE, TRAINED_METHODS

BARE_KEYS = ("method", "ratio", "levels", "node_features", "edge_features", *Vectors._fields)
BARE_METHOD = "lspool"  # unless the file names one

FORMAT = 4


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    config: Config
    schema: Schema
    tensors: dict[str, np.ndarray]
    card: Card | None = None  # of a trained model
    report: Report | None = None  # of the run that has just made it
    format: int = FORMAT  # of the file that it was read from

    @property
    def is_bare(self) -> bool:
        """Whether this is a hand-written layer, which has no encoder and serves every level."""
        return self.card is None

    @property
    def shape(self) -> Dimensions:
        if self.card is None:
            raise UsageError("hand-written weights are one layer and no network; make a model with lspool train")
        objective = self.card.objective
        traits = {name: getattr(objective, name) for name in Dimensions._field_defaults}
        return Dimensions(*self.schema.widths, objective.head, objective.outputs, **traits)

    @property
    def head(self) -> str | None:
        """What it was trained on; see `parts.Dimensions`."""
        return self.card.objective.head if self.card else None

    @property
    def purpose(self) -> str:
        """What `lspool-cover` preserves with these weights, unless --preserve says otherwise."""
        return {"groups": "groups", "node": DEFAULT_PURPOSE}.get(self.head or "", "scores")

    def network(self, precision: type[np.floating] = np.float64) -> Stack:
        """Builds the trained network in NumPy."""
        return Stack(FrozenKit(self.tensors, precision), self.config, self.shape)

    def group_network(self) -> GroupNetwork:
        """Builds the network of a model for groups. It has a state for each edge, so it runs in single precision."""
        return GroupNetwork(FrozenKit(self.tensors, np.float32), self.config, self.shape)

    def vectors(self, level: int) -> Vectors:
        """Returns the vectors of a level's score. Only a method that `scores_nodes` has them."""
        if self.is_bare:
            return FrozenKit(self.tensors).vectors(*self.schema.widths)()
        if self.head == "groups":
            return self.group_network().vectors()
        return cast(LocalSetLayer, self.network().tiers[level].pool).vectors()

    def description(self) -> dict[str, Any]:
        """Returns everything but the tensors, as the file's metadata holds it."""
        features = {place: value for place, value in asdict(self.schema).items() if place != "exact"}
        whole = {"format": FORMAT, "config": self.config.as_dict(), "features": features, "seed": self.config.seed}
        return json.loads(json.dumps(whole | (self.card.as_dict() if self.card else {})))

    def summary(self) -> dict[str, Any]:
        """Returns the description for people, with the method first, the split's sizes, and any score vectors."""
        summary = {"method": self.config.method, **self.description(), "format": self.format}
        if self.card:
            summary["split"] |= {name: len(items) for name, items in self.card.split.parts.items()}
        if ARCHITECTURES[self.config.method].scores_nodes:
            levels = (self.vectors(level)._asdict() for level in range(self.config.levels))
            summary["vectors"] = [{name: v.tolist() for name, v in level.items() if v is not None} for level in levels]
        return summary

    def to_bytes(self) -> bytes:
        return pack_tensors(self.tensors, self.description())

    def __repr__(self) -> str:
        return f"Model({self.config.method}, levels={self.config.levels})"


def as_model(weights: Any) -> Model:
    """The model itself, or the one that a path names."""
    return weights if isinstance(weights, Model) else load_model(weights)


def load_model(path: str | Path) -> Model:
    """Reads a trained `.safetensors` model, or hand-written `.yaml` weights. Nothing is unpickled."""
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"expected the path of a model, got {type(path).__name__}")
    source = Source.load(path)
    if suffix_of(path) in (".yaml", ".yml") or (suffix_of(path) != ".safetensors" and b"w1:" in source.data[:4096]):
        return _read_bare_layer(source)
    tensors, description = unpack_tensors(source)
    try:
        description = migrate_metadata(description)
        config, schema = Config().with_settings(description["config"]), _read_schema(description["features"])
        model = Model(config, schema, tensors, Card.from_dict(description), format=description["format"])
        if config.method not in TRAINED_METHODS:
            raise ValueError("a baseline makes no model")
        build = model.group_network if model.head == "groups" else model.network
        build()  # checks every tensor against the description
    except (LspoolError, ValueError, TypeError, LookupError, AttributeError, zlib.error):
        raise source.error("this model is damaged: its description is not whole; copy or train it again") from None
    return model


def _read_schema(features: dict[str, Any]) -> Schema:
    node, edge = (
        tuple(Feature(**entry | {"categories": tuple(entry["categories"])}) for entry in features[place])
        for place in ("node", "edge")
    )
    node_layout, edge_layout = (tuple(Span(*span) for span in features[key]) for key in ("node_layout", "edge_layout"))
    return Schema(node, edge, node_layout=node_layout, edge_layout=edge_layout)


def _read_bare_layer(source: Source) -> Model:
    content = read_yaml(source)
    if unknown := [key for key in content if key not in BARE_KEYS]:
        raise source.error(f"unknown key {unknown[0]}; hand-written weights have {list_names(BARE_KEYS, 9)}")
    by_hand = [name for name in TRAINED_METHODS if ARCHITECTURES[name].scores_nodes]
    if content.setdefault("method", BARE_METHOD) not in by_hand:
        raise source.error(f"only {' and '.join(sorted(by_hand))} weights can be written by hand; use lspool train")
    names = [content.get(key) or [] for key in ("node_features", "edge_features")]
    if not all(isinstance(listed, list) and all(isinstance(name, str | int) for name in listed) for listed in names):
        raise source.error("node_features and edge_features are lists of attribute names, such as [u, v]")
    node, edge = (tuple(Feature(str(name)) for name in listed) for listed in names)
    tensors = {}
    for key, length in (("w1", len(node)), ("w2", len(node)), ("w3", len(edge)), ("w", 3 if edge else 2)):
        listed = [] if content.get(key) is None else content[key]
        values = [_parse_yaml_number(value) for value in (listed if isinstance(listed, list) else [listed])]
        if not all(type(value) in (int, float) and abs(value) < math.inf for value in values) or len(values) != length:
            role = {"w": "term of the score", "w3": "edge feature"}.get(key, "node feature")
            raise source.error(f"{key} needs {length} numbers, one for each {role}, and has {len(values)} entries")
        if length or key != "w3":
            tensors[key] = np.array(values, np.float64)
    try:
        config = Config(levels=1).with_settings({key: content[key] for key in BARE_KEYS[:3] if key in content})
    except LspoolError as error:
        raise source.error(error.cause) from None
    return Model(config, Schema(node, edge, exact=True), tensors)


def pack_tensors(tensors: dict[str, np.ndarray], description: dict[str, Any]) -> bytes:
    """Returns a safetensors file whose metadata values are JSON, with a checksum of the tensors."""
    from safetensors.numpy import save

    metadata = {
        key: json.dumps(value)
        for key, value in {"format": FORMAT, **description, "checksum": _hash_tensors(tensors)}.items()
    }
    data = save(tensors, metadata)
    size, header = _read_header(data)  # the library orders the metadata at random; sorted, equal models are equal files
    text = json.dumps(header, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
    return data[:8] + text.ljust(size) + data[8 + size :]


def unpack_tensors(source: Source) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Returns the tensors, and the metadata as the file has it."""
    from safetensors import SafetensorError
    from safetensors.numpy import load

    try:
        metadata = _read_header(source.data)[1].get("__metadata__") or {}
        if not {"format", "config"} <= metadata.keys() or not metadata["format"].isdecimal():
            raise source.error("this safetensors file is not an lspool model; make one with lspool train")
        if not 1 <= int(metadata["format"]) <= FORMAT:
            raise source.error(
                f"this model has format {metadata['format']}, and this lspool reads 1 to {FORMAT}; upgrade lspool"
            )
        tensors, description = load(source.data), {key: json.loads(value) for key, value in metadata.items()}
    except (SafetensorError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise source.error("this is not an lspool model, or it is damaged; copy or train it again") from None
    if description.pop("checksum", None) != _hash_tensors(tensors):
        raise source.error("this model is damaged: its weights fail their checksum; copy or train it again")
    return tensors, description


def _read_header(data: bytes) -> tuple[int, dict[str, Any]]:
    size = int.from_bytes(data[:8], "little")
    return size, json.loads(data[8 : 8 + size])


def _hash_tensors(tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(f"{name}{tensors[name].shape}".encode() + tensors[name].tobytes())
    return digest.hexdigest()


def migrate_metadata(description: dict[str, Any]) -> dict[str, Any]:
    """Returns a model's metadata as the present format would hold it."""
    for version, migrate in ((1, _migrate_format_1), (2, _migrate_format_2)):
        description = migrate(description) if description["format"] <= version else description
    return description


def _migrate_format_2(description: dict[str, Any]) -> dict[str, Any]:
    objective = description["objective"]
    target = {"name": objective["target"], "classes": description["classes"]}
    target |= {key: objective[key] for key in ("mean", "scale") if key in objective}
    return description | {
        "config": description["config"] | {"landmarks": 0},
        "objective": objective | {"targets": [target] if objective["target"] else []},
    }


def _migrate_format_1(description: dict[str, Any]) -> dict[str, Any]:
    features = description["features"]
    return description | {
        "config": description["config"] | {"balance": False, "direct": [0.0]},
        "features": features | {f"{place}_layout": _guess_layout(features[place]) for place in ("node", "edge")},
        "stopped": None,
        "data": None,
    }


def _guess_layout(features: list[dict[str, Any]]) -> list[Span]:
    """Guesses the layout, which format 1 did not record.

    The guess is right if the model took all of a TU dataset's columns, and met the least and greatest of each label.
    """
    spans = [Span(feature["name"]) for feature in features if re.fullmatch(ATTRIBUTE, feature["name"])]
    for feature in features:
        names = feature["categories"]
        if re.fullmatch(LABEL, feature["name"]) and names and all(re.fullmatch(r"-?\d+", name) for name in names):
            spans.append(Span(feature["name"], max(map(int, names)) - min(map(int, names)) + 1, min(map(int, names))))
    return spans


def _parse_yaml_number(value: Any) -> Any:
    """Converts text to a number where it is one, because PyYAML reads 1e-3 as text."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value
