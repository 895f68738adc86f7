"""Takes a pandas Series or DataFrame apart into arrays, and puts one together again."""

from __future__ import annotations

from typing import Any

from .library import import_module, numpy


def _column(series: Any) -> tuple[Any, ...]:
    """Returns the name, the type and the values of a Series or an Index."""
    dtype = series.dtype
    values = series.to_numpy(None if isinstance(dtype, numpy().dtype) else object, copy=True)
    described = (_index(dtype.categories), dtype.ordered) if dtype.name == "category" else str(dtype)
    return series.name, described, values


def _index(index: Any) -> tuple[Any, ...]:
    if type(index).__name__ == "RangeIndex":
        return "range", index.name, range(index.start, index.stop, index.step)
    if index.nlevels > 1:
        return "levels", *(_column(index.get_level_values(level)) for level in range(index.nlevels))
    return "values", _column(index), getattr(index, "freqstr", None)


def _build_column(maker: Any, name: Any, dtype: Any, values: Any) -> Any:
    if type(dtype) is not str:
        dtype = import_module("pandas").CategoricalDtype(_build_index(*dtype[0]), dtype[1])
    return maker(values, dtype=dtype, name=name, copy=True)


def _build_index(form: str, *parts: Any) -> Any:
    pandas = import_module("pandas")
    if form == "range":
        return pandas.RangeIndex(parts[1], name=parts[0])
    if form == "levels":
        return pandas.MultiIndex.from_arrays([_build_column(pandas.Index, *level) for level in parts])
    index = _build_column(pandas.Index, *parts[0])
    return type(index)(index, freq=parts[1]) if parts[1] else index


def create(name: str) -> Any:
    return getattr(import_module("pandas"), name.partition(".")[2])()


def read(table: Any) -> list[Any]:
    if table.ndim == 1:
        return [_index(table.index), _column(table)]
    return [_index(table.index), _index(table.columns), *(_column(column) for _, column in table.items())]


def write(table: Any, items: list[Any]) -> None:
    pandas = import_module("pandas")
    index = _build_index(*items[0])
    if table.ndim == 1:
        pandas.Series.__init__(table, _build_column(pandas.Series, *items[1]).set_axis(index))
        return
    columns = {place: _build_column(pandas.Series, *column) for place, column in enumerate(items[2:])}
    frame = pandas.DataFrame(columns, index=range(len(index)))
    pandas.DataFrame.__init__(table, frame.set_axis(index).set_axis(_build_index(*items[1]), axis=1))


def same(old: Any, new: Any) -> bool:
    """Compares what `read` gave at two times."""
    if old is new or type(old) is not type(new):
        return old is new
    if isinstance(old, numpy().ndarray) and not old.dtype.hasobject:
        return bool(old.dtype == new.dtype and old.tobytes() == new.tobytes())
    if isinstance(old, (list, tuple, numpy().ndarray)):
        return len(old) == len(new) and all(map(same, old, new))
    return bool(old == new or (old != old and new != new))
