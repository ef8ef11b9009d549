"""The safetensors files of models and checkpoints, and the migration of older formats."""

import hashlib
import json
import re
from typing import Any

import numpy as np

from lspool_cli.graph.columns import LABEL
from lspool_cli.io.files.source import Source
from lspool_cli.models.layout import ATTRIBUTE, Span

FORMAT = 3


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
