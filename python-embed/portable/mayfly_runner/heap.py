"""Arranges memory for a template in which IPython has started, so that a cell touches few of its pages.

Each page that a new VM touches costs it a fault, and a write costs a second. heap.c does the same for the C
runner. This relies on CPython's own layouts, so it does nothing in a version or build that it does not know.
"""

from __future__ import annotations

import gc
import os
import sys
from types import CodeType

from . import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# pymalloc's geometry, from CPython's pycore_obmalloc.h.
_SMALL_SIZES = range(16, 513, 16)
_POOL_BYTES = 16384
_NEXT_POOL, _PREVIOUS_POOL = 2, 3  # words of a pool's header


def _parts(value: Any) -> list[object]:
    """The collector skips a dict's keys if they are strings, and all that a code object holds."""
    if type(value) is CodeType:
        names = (value.co_filename, value.co_name, value.co_qualname, *value.co_varnames)
        return [value.co_consts, value.co_names, *names]
    return gc.get_referents(value) + (list(dict.keys(value)) if issubclass(type(value), dict) else [])


def _immortalize(ctypes: Any) -> None:
    """An immortal object's count of references is never written. One with a finalizer must be able to die."""
    count_at = ctypes.c_uint32.from_address
    immortal, pending = count_at(id(None)).value, gc.get_objects()
    while pending:
        value = pending.pop()
        count = count_at(id(value))
        if count.value < 1 << 31 and value is not pending and not hasattr(type(value), "__del__"):
            count.value = immortal
            pending += _parts(value)


def _fill_holes(ctypes: Any, allocate: Any) -> None:
    """Leaks blocks of each size until only one pool has room, so that new objects lie together."""
    allocate.restype, allocate.argtypes = ctypes.c_size_t, [ctypes.c_size_t]
    header_at = (ctypes.c_size_t * 4).from_address
    for size in _SMALL_SIZES:
        while block := allocate(size):
            header = header_at(block & -_POOL_BYTES)
            if header[_NEXT_POOL] == header[_PREVIOUS_POOL]:
                break


def settle() -> None:
    """Call it when all that lasts has been made, and before the collector is frozen."""
    is_known = (3, 12) <= sys.version_info < (3, 15) and not sys.abiflags and sys.maxsize > 1 << 32
    is_usual = sys.getallocatedblocks() and not sys.flags.dev_mode and "PYTHONMALLOC" not in os.environ
    if is_known and is_usual and (allocate := native.find_function(None, "PyObject_Malloc")):
        _immortalize(sys.modules["ctypes"])
        _fill_holes(sys.modules["ctypes"], allocate)
