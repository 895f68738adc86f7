"""Turns the Parquet file on stdin into JSON Lines on stdout. converter.c runs it.

Descriptor 3 gets one report: "done", "absent" if this Python has no pyarrow, or else what went wrong.
"""

import importlib.util
import json
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

REPORT_FD = 3
BATCH_ROWS = 16  # one row's tests can be many megabytes
READ_BYTES = 1 << 20

Writer = Callable[[Any], str]


def _as_text(value: object) -> str:
    """Bytes that are not UTF-8 are kept as Python keeps them in file names."""
    return value.decode("utf-8", "surrogateescape") if isinstance(value, bytes) else str(value)


_plain: Writer = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_as_text).encode


def _is_list(kind: Any) -> bool:
    from pyarrow import types

    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _with_times_as_text(kind: Any) -> Any:
    """Python's datetime holds neither nanoseconds nor every year, so Arrow writes times out itself."""
    import pyarrow as pa

    if pa.types.is_temporal(kind):
        return pa.string()
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_times_as_text(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_with_times_as_text(kind.key_type), _with_times_as_text(kind.item_type))
    if _is_list(kind) and (item := _with_times_as_text(kind.value_type)) != kind.value_type:
        return pa.large_list(item)
    return kind


def _nullable(write: Writer) -> Writer:
    return lambda value: "null" if value is None else write(value)


def _key(key: object) -> str:
    return _plain(_plain(key) if isinstance(key, int | float) else key)


def _writer(kind: Any) -> Writer:
    """`json` would write a map as a list of pairs, and cannot write a decimal as a number."""
    from pyarrow import types

    if types.is_decimal(kind):
        return _nullable(lambda number: format(number, "f"))
    if types.is_map(kind):
        item = _writer(kind.item_type)
        return _nullable(lambda pairs: "{" + ",".join(f"{_key(k)}:{item(v)}" for k, v in pairs) + "}")
    if _is_list(kind) and (item := _writer(kind.value_type)) is not _plain:
        return _nullable(lambda items: "[" + ",".join(map(item, items)) + "]")
    if types.is_struct(kind):
        fields = {field.name: _writer(field.type) for field in kind}
        if any(write is not _plain for write in fields.values()):
            return _nullable(
                lambda row: "{" + ",".join(f"{_key(k)}:{fields[k](v)}" for k, v in row.items()) + "}"
            )
    return _plain


def _convert() -> None:
    import pyarrow as pa
    from pyarrow import parquet

    file = parquet.ParquetFile(sys.stdin.buffer, buffer_size=READ_BYTES, pre_buffer=False)
    kind = _with_times_as_text(pa.struct(file.schema_arrow))
    write = _writer(kind)
    count = 0
    # A reader for each row group, since one for the whole file keeps memory for the groups behind it.
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(BATCH_ROWS, row_groups=[group], use_threads=False):
            for row in batch.to_struct_array().cast(kind):
                # A backslash escape of a lone surrogate is JSON's own.
                sys.stdout.buffer.write(write(row.as_py()).encode("utf-8", "backslashreplace") + b"\n")
                count += 1
    sys.stdout.buffer.flush()
    if count != file.metadata.num_rows:
        raise ValueError(f"it should have {file.metadata.num_rows} rows, but has {count}")


def main() -> str:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if not importlib.util.find_spec("pyarrow"):
        return "absent"
    try:
        _convert()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "done"


if __name__ == "__main__":
    os.write(REPORT_FD, main().encode("utf-8", "replace"))
