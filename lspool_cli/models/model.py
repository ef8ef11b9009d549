"""A model and its files: one safetensors file, or a bare LSPool layer written by hand in YAML."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lspool_cli.core.columns import listing
from lspool_cli.core.errors import LspoolError
from lspool_cli.files.source import Source, suffix_of
from lspool_cli.models.config import Config, read_yaml, yaml_number
from lspool_cli.models.features import Feature, Schema
from lspool_cli.pooling.score import Vectors

FORMAT = 1
CARD_KEYS = ("objective", "classes", "split", "metrics")
BARE_KEYS = ("method", "ratio", "levels", "node_features", "edge_features", *Vectors._fields)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    config: Config
    schema: Schema
    tensors: dict[str, np.ndarray]
    card: dict[str, Any] = field(default_factory=dict)  # how it was trained, by CARD_KEYS

    @property
    def is_bare(self) -> bool:
        """A hand-written layer, which has no encoder and serves every level."""
        return self.schema.exact

    def vectors(self, level: int) -> Vectors:
        prefix = "" if self.is_bare else f"levels.{level}.pool."
        w1, w2, w = (self.tensors[prefix + name] for name in ("w1", "w2", "w"))
        return Vectors(w1, w2, self.tensors.get(prefix + "w3"), w)

    def description(self) -> dict[str, Any]:
        """Everything but the tensors, as plain values."""
        features = {place: [asdict(feature) for feature in getattr(self.schema, place)] for place in ("node", "edge")}
        whole = {"format": FORMAT, "config": self.config.as_dict(), "features": features, "seed": self.config.seed}
        return json.loads(json.dumps(whole | self.card))

    def to_bytes(self) -> bytes:
        return packed(self.tensors, self.description())

    def __repr__(self) -> str:
        return f"Model({self.config.method}, levels={self.config.levels})"


def packed(tensors: dict[str, np.ndarray], description: dict[str, Any]) -> bytes:
    """A safetensors file whose metadata values are JSON, with a checksum of the tensors."""
    from safetensors.numpy import save

    metadata = {key: json.dumps(value) for key, value in {**description, "checksum": _checksum(tensors)}.items()}
    data = save(tensors, metadata)
    size, header = _header(data)  # the library orders the metadata at random; sorted, equal models are equal files
    text = json.dumps(header, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
    return data[:8] + text.ljust(size) + data[8 + size :]


def unpacked(source: Source) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    from safetensors import SafetensorError
    from safetensors.numpy import load

    try:
        metadata = _header(source.data)[1].get("__metadata__") or {}
        if not {"format", "config"} <= metadata.keys() or not metadata["format"].isdecimal():
            raise source.error("this safetensors file is not an lspool model; make one with lspool train")
        if int(metadata["format"]) != FORMAT:
            raise source.error(
                f"this model has format {metadata['format']}, and this lspool reads {FORMAT}; upgrade lspool"
            )
        tensors, description = load(source.data), {key: json.loads(value) for key, value in metadata.items()}
    except (SafetensorError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise source.error("this is not an lspool model, or it is damaged; copy or train it again") from None
    if description.pop("checksum", None) != _checksum(tensors):
        raise source.error("this model is damaged: its weights fail their checksum; copy or train it again")
    return tensors, description


def _header(data: bytes) -> tuple[int, dict[str, Any]]:
    size = int.from_bytes(data[:8], "little")
    return size, json.loads(data[8 : 8 + size])


def _checksum(tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(f"{name}{tensors[name].shape}".encode() + tensors[name].tobytes())
    return digest.hexdigest()


def load_model(path: str | Path) -> Model:
    """Reads a trained `.safetensors` model, or hand-written `.yaml` weights. Nothing is unpickled."""
    source = Source.load(path)
    if suffix_of(path) in (".yaml", ".yml") or (suffix_of(path) != ".safetensors" and b"w1:" in source.data[:4096]):
        return _bare(source)
    tensors, description = unpacked(source)
    try:
        node, edge = (
            tuple(
                Feature(**entry | {"categories": tuple(entry["categories"])})
                for entry in description["features"][place]
            )
            for place in ("node", "edge")
        )
        config = Config().changed(description["config"])
        model = Model(config, Schema(node, edge), tensors, {key: description[key] for key in CARD_KEYS})
        fits = tensors["levels.0.encoder.0.0.linear.weight"].shape == (config.hidden, model.schema.widths[0])
        if not fits or f"levels.{config.levels - 1}.encoder.0.0.linear.weight" not in tensors:
            raise ValueError("the tensors do not fit the configuration")
    except (LspoolError, ValueError, TypeError, KeyError, AttributeError):
        raise source.error("this model is damaged: its description is not whole; copy or train it again") from None
    return model


def _bare(source: Source) -> Model:
    content = read_yaml(source)
    if unknown := [key for key in content if key not in BARE_KEYS]:
        raise source.error(f"unknown key {unknown[0]}; hand-written weights have {listing(BARE_KEYS, 9)}")
    if content.setdefault("method", "lspool") not in ("lspool", "lspool-cover"):
        raise source.error("only lspool and lspool-cover weights can be written by hand; use lspool train")
    names = [content.get(key) or [] for key in ("node_features", "edge_features")]
    if not all(isinstance(listed, list) and all(isinstance(name, str | int) for name in listed) for listed in names):
        raise source.error("node_features and edge_features are lists of attribute names, such as [u, v]")
    node, edge = (tuple(Feature(str(name)) for name in listed) for listed in names)
    tensors = {}
    for key, length in (("w1", len(node)), ("w2", len(node)), ("w3", len(edge)), ("w", 3 if edge else 2)):
        listed = [] if content.get(key) is None else content[key]
        values = [yaml_number(value) for value in (listed if isinstance(listed, list) else [listed])]
        if not all(type(value) in (int, float) and abs(value) < math.inf for value in values) or len(values) != length:
            role = {"w": "term of the score", "w3": "edge feature"}.get(key, "node feature")
            raise source.error(f"{key} needs {length} numbers, one for each {role}, and has {len(values)} entries")
        if length or key != "w3":
            tensors[key] = np.array(values, np.float64)
    try:
        config = Config(levels=1).changed({key: content[key] for key in BARE_KEYS[:3] if key in content})
    except LspoolError as error:
        raise source.error(error.cause) from None
    return Model(config, Schema(node, edge, exact=True), tensors)
