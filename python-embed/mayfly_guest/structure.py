"""Adds to a cell's result what a program can read: a list's JSON, a table's columns, a plot's points.

These are extras. One that is too large or has no JSON is left out, and the rest of the result is sent.
"""

from __future__ import annotations

import datetime
import decimal
import enum
import json
import math
import sys
from collections.abc import Callable
from typing import Any

DATA, CHART = "application/vnd.mayfly.data+json", "application/vnd.mayfly.chart+json"
VALUES_MAX = 100_000
_DEPTH_MAX = 100

_bytes_left = 0


class _UnfitError(Exception):
    """The value has no JSON, or too much."""


def allow(size: int) -> None:
    """Say how many bytes the extras of the cell that is starting may take."""
    global _bytes_left
    _bytes_left = size


def is_wanted() -> bool:
    """Return whether any bytes are left."""
    return _bytes_left > 0


def afford(size: int) -> bool:
    """Take that many bytes, if they are left."""
    global _bytes_left
    if size > _bytes_left:
        return False
    _bytes_left -= size
    return True


def _refuse(value: object) -> str:
    raise _UnfitError


def _to_json(whole: object, otherwise: Callable[[object], str]) -> Any:
    """Return the value in JSON's own types. A missing number or time is null.

    `otherwise` is given what has no such type, and any number that is infinite for JSON's readers.
    """
    numpy, pandas, left = sys.modules.get("numpy"), sys.modules.get("pandas"), 3 * VALUES_MAX

    def convert(value: Any, depth: int) -> Any:
        nonlocal left
        left -= 1
        if left < 0 or depth > _DEPTH_MAX:
            raise _UnfitError
        if isinstance(value, enum.Enum):
            return convert(value.value, depth + 1)
        if value is None or isinstance(value, str):
            return value
        if isinstance(value, (int, float)):
            if abs(value) > sys.float_info.max:
                return otherwise(value)
            return None if math.isnan(value) else value
        if isinstance(value, (list, tuple)):
            return [convert(item, depth + 1) for item in value]
        if isinstance(value, dict):
            members = {name(key): convert(item, depth + 1) for key, item in value.items()}
            return members if len(members) == len(value) else _refuse(value)
        if pandas and (value is pandas.NaT or value is getattr(pandas, "NA", None)):
            return None
        if isinstance(value, (datetime.date, datetime.time)):
            return value.isoformat()
        if isinstance(value, decimal.Decimal):
            return str(value)
        if numpy and isinstance(value, (numpy.ndarray, numpy.generic)):
            if value.size > left:
                raise _UnfitError
            if value.dtype.kind in "mM":
                value = numpy.where(numpy.isnat(value), None, value.astype(str))
            return convert(value.tolist(), depth + 1)
        return otherwise(value)

    def name(key: object) -> str:
        plain = str(key) if isinstance(key, tuple) else convert(key, 0)
        return plain if isinstance(plain, str) else json.dumps(plain)

    return convert(whole, 0)


def _columns(table: Any) -> Any:
    if table.size > VALUES_MAX or not table.columns.is_unique:
        raise _UnfitError
    return _to_json(table.to_dict(orient="list"), str)


def _points(figure: Any) -> Any:
    count = sum(len(line.get_xydata()) for axes in figure.axes for line in axes.lines)
    count += sum(len(each.get_offsets()) for axes in figure.axes for each in axes.collections)
    if count > VALUES_MAX:
        raise _UnfitError
    from e2b_charts import chart_figure_to_dict

    from . import charts

    chart = chart_figure_to_dict(figure)
    if not chart or not charts.correct(chart, figure):
        raise _UnfitError
    return _to_json(chart, str)


def _add(bundle: dict[str, Any], mime: str, extract: Callable[[], object]) -> None:
    if not is_wanted() or mime in bundle:
        return
    try:
        content = extract()
        if afford(len(json.dumps(content))):
            bundle[mime] = content
    except Exception:  # e2b_charts may be missing, and does not understand every figure
        return


def add(bundle: dict[str, Any], value: object) -> None:
    """Add the JSON of a list or a dict, or the columns of a pandas DataFrame."""
    if isinstance(value, (list, dict)):
        _add(bundle, "application/json", lambda: _to_json(value, _refuse))
    elif isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ())):
        _add(bundle, DATA, lambda: _columns(value))


def add_chart(bundle: dict[str, Any], figure: Any) -> None:
    """Add the kind, labels and points of a matplotlib figure."""
    _add(bundle, CHART, lambda: _points(figure))
