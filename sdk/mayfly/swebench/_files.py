"""Reads tasks and predictions from the files that people keep them in."""

import gzip
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .._errors import Error

Row = dict[str, Any]

_SPACE = re.compile(r"[\s\ufeff]*")  # files that were joined with `cat` may each have had a byte order mark


def _values(text: str) -> Iterator[Any]:
    """The JSON values of a text, which may be one document or JSON Lines."""
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = decoder.raw_decode(text, space.end())
        yield value


def _rows(path: Path) -> Iterator[Any]:
    if path.suffix == ".parquet":
        import pyarrow.parquet

        yield from pyarrow.parquet.read_table(path).to_pylist()
        return
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    for value in _values(data.decode()):
        if isinstance(value, list):
            yield from value
        elif isinstance(value, dict) and all(isinstance(row, dict) for row in value.values()):
            yield from ({"instance_id": name, **row} for name, row in value.items())  # as SWE-agent writes
        else:
            yield value


def _is_folder_name(name: Any) -> bool:
    return isinstance(name, str) and name.strip(".") != "" and name.isprintable() and "/" not in name


def _read(path: Path) -> dict[str, Row]:
    try:
        rows = list(_rows(path))
    except (OSError, EOFError, ValueError) as error:
        raise Error(f"cannot read {path}: {error}") from error
    by_name: dict[str, Row] = {}
    for number, row in enumerate(rows, 1):
        name = row.get("instance_id") if isinstance(row, dict) else None
        if not _is_folder_name(name):
            raise Error(f'row {number} of {path} has no "instance_id" that can name a folder')
        if by_name.setdefault(row["instance_id"], row) != row:
            raise Error(f"{path} has two different rows for {name}")
    if not by_name:
        raise Error(f"{path} has no rows")
    return by_name


def read_tasks(path: Path) -> dict[str, Row]:
    return _read(path)


def read_predictions(path: Path) -> dict[str, Row]:
    """Each prediction has a model's name, and a patch that is "" if there is none."""
    predictions = {}
    for name, row in _read(path).items():
        patch, model = row.get("model_patch", False), str(row.get("model_name_or_path"))
        if not isinstance(patch, str | None):
            raise Error(f'in {path}, {name} has no "model_patch" that is a string or null')
        if not _is_folder_name(model.replace("/", "__")):
            raise Error(f'in {path}, the "model_name_or_path" of {name} cannot name a folder')
        predictions[name] = _prediction(name, model, patch)
    return predictions


def reference_predictions(tasks: Mapping[str, Row]) -> dict[str, Row]:
    return {name: _prediction(name, "gold", task.get("patch")) for name, task in tasks.items()}


def _prediction(name: str, model: str, patch: str | None) -> Row:
    return {
        "instance_id": name,
        "model_name_or_path": model,
        "model_patch": patch if patch and patch.strip() else "",
    }
