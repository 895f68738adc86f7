"""Reseeds the generators that C code holds.

Some Pythons lack ctypes. Those reach only the OpenSSL of the ssl module and of the cryptography package.
"""

from __future__ import annotations

import sys
from os import urandom

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SEED_BYTES = 32
_OPENSSL_NAMES = ("libcrypto.", "libcrypto-")  # a wheel's own copy has a hash in its name
_SQLITE_NAMES = ("libsqlite3.", "libsqlite3-", "_sqlite3.")

twisters: list[Any] = []  # the Random objects that were seeded from the system before the snapshot
_reseeders: list[Callable[[], object]] = []


def find_function(path: str | None, name: str) -> Any:
    """Returns a function of a library that is loaded, or of the program itself; or None."""
    try:
        import ctypes

        return getattr(ctypes.PyDLL(path), name)
    except (ImportError, OSError, AttributeError):
        return None


def _loaded_libraries() -> set[str]:
    try:
        with open("/proc/self/maps", encoding="utf-8", errors="surrogateescape") as file:
            return {line[line.index("/") : -1] for line in file if "/" in line}
    except OSError:
        return set()


def _add(function: Any, arguments: Callable[[], tuple[object, ...]]) -> None:
    if function:
        _reseeders.append(lambda: function(*arguments()))


def find_libraries() -> None:
    """Seeding OpenSSL's first generator makes its others follow. SQLite, asked for no bytes, starts anew."""
    _reseeders.clear()
    for path in _loaded_libraries():
        name = path.rpartition("/")[2]
        if name.startswith(_OPENSSL_NAMES):
            _add(find_function(path, "RAND_seed"), lambda: (urandom(_SEED_BYTES), _SEED_BYTES))
        elif name.startswith(_SQLITE_NAMES):
            _add(find_function(path, "sqlite3_randomness"), lambda: (0, None))
    if "_sqlite3" in sys.builtin_module_names and "_sqlite3" in sys.modules:
        _add(find_function(None, "sqlite3_randomness"), lambda: (0, None))

    # These two may hold an OpenSSL that is no library of its own.
    _add(getattr(sys.modules.get("_ssl"), "RAND_add", None), lambda: (urandom(_SEED_BYTES), _SEED_BYTES))
    rust = getattr(sys.modules.get("cryptography.hazmat.bindings._rust"), "_openssl", None)
    binding = getattr(rust or sys.modules.get("cryptography.hazmat.bindings._openssl"), "lib", None)
    _add(getattr(binding, "RAND_add", None), lambda: (urandom(_SEED_BYTES), _SEED_BYTES, _SEED_BYTES))


def reseed_known() -> None:
    for twister in twisters:
        sys.modules["_random"].Random.seed(twister, int.from_bytes(urandom(_SEED_BYTES), "little"))
        twister.gauss_next = None
    for reseed in _reseeders:
        reseed()


def reseed_native() -> None:
    """Reseed the generators that are reached from C."""
    find_libraries()
    reseed_known()
