"""Finds the generators that preloaded modules seeded from the system, so that each job can reseed them.

A generator that was given a seed of its own is left alone: it would repeat itself under python3 too.
"""

from __future__ import annotations

import contextlib
import gc
import os
import random
import sys
import weakref
from collections.abc import Iterator
from typing import Any

import _mayfly

SEED_BYTES = 32

_twisters: weakref.WeakValueDictionary[int, random.Random] = weakref.WeakValueDictionary()
_system_numbers: set[int] = set()
_bit_generators: list[Any] = []


@contextlib.contextmanager
def watching() -> Iterator[None]:
    """Note each Random that is seeded from the system, and each number that NumPy may take as a seed."""
    seed, getrandbits = random.Random.seed, random.SystemRandom.getrandbits
    shared: random.Random = random._inst
    active = True

    def watched_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        if active:
            _twisters.pop(id(self), None)
            if a is None:
                _twisters[id(self)] = self
        seed(self, a, version)

    def watched_getrandbits(self: random.SystemRandom, k: int) -> int:
        number = getrandbits(self, k)
        if active:
            _system_numbers.add(number)
        return number

    _twisters[id(shared)] = shared
    random.Random.seed = watched_seed  # type: ignore[method-assign]
    random.SystemRandom.getrandbits = watched_getrandbits  # type: ignore[method-assign]
    try:
        yield
    finally:
        active = False  # A module may still call a watcher that it kept as a bound method.
        random.Random.seed = seed  # type: ignore[method-assign]
        random.SystemRandom.getrandbits = getrandbits  # type: ignore[method-assign]


def unseeded_twisters() -> list[object]:
    """Return the Random objects for entropy.c to reseed."""
    for twister in _twisters.values():
        twister.gauss_next = None  # type: ignore[attr-defined]
    return list(_twisters.values())


def find_other_generators() -> bool:
    """Return whether reseed_preloaded has anything to do."""
    if numpy_random := sys.modules.get("numpy.random"):
        shared = numpy_random.mtrand._rand._bit_generator
        base = type(shared).__mro__[-2]  # BitGenerator, which had no public name before NumPy 1.19
        for candidate in gc.get_objects():
            if issubclass(type(candidate), base) and candidate is not shared:
                source = getattr(candidate._seed_seq, "entropy", None)
                if isinstance(source, int) and source in _system_numbers:
                    _bit_generators.append(candidate)
    return any(name in sys.modules for name in ("numpy.random", "torch", "multiprocessing.process"))


def _reseed_libraries() -> None:
    if generator := getattr(sys.modules.get("torch"), "default_generator", None):
        generator.manual_seed(int.from_bytes(os.urandom(8), "little"))
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(sys.modules["numpy"].frombuffer(os.urandom(SEED_BYTES), "uint32"))
    for generator in _bit_generators:
        generator.__init__(int.from_bytes(os.urandom(SEED_BYTES), "little"))


def reseed_preloaded() -> None:
    """Reseed what entropy.c cannot, as a job starts."""
    _reseed_libraries()
    if process := sys.modules.get("multiprocessing.process"):
        process.current_process().authkey = os.urandom(SEED_BYTES)


def reseed_all() -> None:
    """Reseed the shared generators of a sandbox that has been copied, whenever their modules were loaded."""
    _mayfly.reseed_native()
    random.seed()
    _reseed_libraries()
    if tempfile := sys.modules.get("tempfile"):
        tempfile._name_sequence = None  # type: ignore[attr-defined]
