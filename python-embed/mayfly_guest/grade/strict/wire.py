"""What the two sides say to each other, and the objects that both of them hold.

A message is a pickle that may name no class, so loading one only builds scalars, lists and tuples. It holds:

    definitions   The objects that cross for the first time, each with a number. It refers to them by that.
    contents      What each new or changed container holds now.
    dropped       The containers that the sender no longer holds. The receiver's copy is then its own.
    body          ("ask", operation, target, positional, named, ...), ("return", value) or ("raise", error).

Each value in these is a node. A scalar is its own node, a list stands for a tuple, ("@", number) for a
defined object, and any other tuple for a library value or an exception.

Containers are filled after they are all defined. So a cycle is kept, a long linked list needs no recursion,
and a container that both sides hold behaves as one object for as long as they do.
"""

from __future__ import annotations

import threading
from _pickle import Unpickler, dumps
from io import BytesIO
from sys import getrefcount
from typing import Any, NoReturn

from ..backports import plain_bytes
from . import containers, errors, library
from .containers import Kind

SCALARS = frozenset({type(None), bool, int, float, str, bytes})
_PLAIN: dict[type, Any] = {
    int: int.__int__,
    float: float.__float__,
    str: str.__str__,
    bytes: plain_bytes,
    tuple: lambda value: tuple(tuple.__iter__(value)),
}
UNCHANGING = {kind.__name__: kind for kind in _PLAIN}


def plain_of(value: object) -> Any:
    """Returns an instance of a subclass of an UNCHANGING type as that type, and anything else as None."""
    return next((plain(value) for kind, plain in _PLAIN.items() if issubclass(type(value), kind)), None)


class Reader(Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise ValueError("it names a class")


class Wire:
    """One side's end. A subclass carries messages, answers requests, and deals with values that have code."""

    def __init__(self, first_number: int) -> None:
        self.objects: dict[int, Any] = {}
        self.numbers: dict[int, int] = {}  # by each object's id
        self.mentions: dict[
            int, int
        ] = {}  # how often the other side has sent each object that is no container
        self.structures: dict[type, int] = {}  # the numbers of the classes whose instances are copied
        self.lock = threading.RLock()  # keeps threads from taking each other's answers
        self._containers: dict[int, tuple[Kind, list[Any]]] = {}  # with the contents that both sides know
        self._next_number = first_number  # one side gives even numbers, and the other odd
        self._definitions: list[tuple[Any, ...]] = []
        self._unsent: list[int] = []
        self._reading = 0  # hashing a key can ask the other side in the middle of a message
        self._dropped: list[int] = []

    def transfer(self, message: Any) -> Any:
        """Sends a message's body, and returns the body of the next one from the other side."""
        raise NotImplementedError

    def answer(self, *request: Any) -> tuple[Any, ...]:
        raise NotImplementedError

    def encode_other(self, value: Any) -> Any:
        raise NotImplementedError

    def build_other(self, number: int, what: str, *parts: Any) -> Any:
        """Returns the object for a definition that is not a container's. Its parts are still nodes."""
        raise NotImplementedError

    def check_class(self, kind: Any, base: type) -> None:
        """Raises unless the other side may have an instance of this subclass of `base` built."""

    def disown(self) -> None:
        """Call this in a forked process, which has no way to the other VM."""

        def refuse(*_: Any) -> NoReturn:
            raise RuntimeError("under --strict, a forked process cannot call from one VM to the other")

        self.lock = threading.RLock()
        vars(self)["transfer"] = refuse

    def exchange(self, *request: Any) -> Any:
        """Returns the reply to a request, after answering any that the other side makes meanwhile."""
        with self.lock:
            return self.await_reply(self.transfer(("ask", *request)))

    def await_reply(self, message: Any) -> Any:
        while message[0] == "ask":
            message = self.transfer(self.answer(*message[1:]))
        return message

    # ---- Sending ----

    def define(self, value: object, *definition: Any) -> tuple[str, int]:
        number = self._next_number
        self._next_number += 2
        self.objects[number] = value
        self.numbers[id(value)] = number
        self._definitions.append((number, *definition))
        return "@", number

    def number_of(self, value: object) -> int:
        """Defines a class or the like, and gives its number. That is not counted among its mentions."""
        return self.numbers.get(id(value)) or self.encode_other(value)[1]

    def share(self, value: object, kind: Kind, *parts: Any) -> tuple[str, int]:
        node = self.define(value, kind.name, *(parts or map(self.encode, kind.parts(value))))
        self._containers[node[1]] = kind, []
        self._unsent.append(node[1])
        return node

    def encode_as(self, value: object, kind: type) -> Any:
        """Returns the node of a value as one of exactly this class, or None if that cannot be copied."""
        if container := containers.kind_of(kind):
            return self.share(value, container)
        parts = library.take_apart(value, kind)
        return parts and ("library", *map(self.encode, parts))

    def encode_by_base(self, value: object) -> Any:
        return next(filter(None, (self.encode_as(value, base) for base in type(value).__mro__[1:])), None)

    def encode_error(self, error: BaseException, *parts: Any) -> Any:
        return "error", self.number_of(type(error)), *map(self.encode, parts or errors.take_apart(error))

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in SCALARS:
            return value
        if kind is tuple:
            return self._encode_all(list(value))
        if number := self.numbers.get(id(value)):
            return "@", number
        if container := containers.BY_TYPE.get(kind):
            return self.share(value, container)
        if number := self.structures.get(kind):
            return self.share(value, containers.INSTANCE, number)
        return self.encode_as(value, kind) or self.encode_other(value)

    def _encode_all(self, items: list[Any]) -> list[Any]:
        return items if SCALARS.issuperset(map(type, items)) else list(map(self.encode, items))

    def _changed_contents(self) -> list[tuple[int, list[Any]]]:
        new, known, objects = set(self._unsent), self._containers, self.objects
        self._unsent += [
            number
            for number, (kind, items) in known.items()
            if number not in new and not kind.same(items, kind.read(objects[number]))
        ]
        contents = []
        for number in self._unsent:  # encoding adds to the list
            kind = known[number][0]
            items = kind.read(objects[number])
            known[number] = kind, items
            contents.append((number, self._encode_all(items)))
        self._unsent = []
        return contents

    def _forget(self, number: int) -> None:
        del self._containers[number], self.numbers[id(self.objects[number])]

    def _drop_unused(self) -> list[int]:
        """A container is usually defined before those in it, so one pass frees a whole structure."""
        dropped = []
        for number in list(self._containers):
            if getrefcount(self.objects[number]) == 2:  # the table's reference, and the argument
                self._forget(number)
                del self.objects[number]
                dropped.append(number)
        return dropped

    def drop_all(self) -> list[int] | None:
        """Drops every container and returns their numbers, if there is nothing else for pack to tell."""
        if self._reading or self._definitions:
            return None
        if not self._containers:
            return []
        if any(getrefcount(self.objects[number]) > 2 for number in self._containers):
            return None
        return self._drop_unused()

    def pack(self, body: tuple[Any, ...]) -> bytes:
        node = self.encode(body)
        contents = self._changed_contents() if self._containers else []
        dropped = [] if self._reading else self._drop_unused()
        definitions, self._definitions = self._definitions, []
        return dumps((definitions, contents, dropped, node), 5)

    # ---- Receiving ----

    def decode(self, node: Any) -> Any:
        kind = type(node)
        if kind in SCALARS:
            return node
        if kind is list:
            return tuple(self._decode_all(node))
        if node[0] == "@":
            if node[1] in self.mentions:
                self.mentions[node[1]] += 1
            return self.objects[node[1]]
        if node[0] == "library":
            return library.build(*map(self.decode, node[1:]))
        self.check_class(self.objects[node[1]], BaseException)
        return errors.build(self.objects[node[1]], *map(self.decode, node[2:]))

    def _decode_all(self, nodes: list[Any]) -> list[Any]:
        return nodes if SCALARS.issuperset(map(type, nodes)) else list(map(self.decode, nodes))

    def _take_definition(self, number: int, what: str, *parts: Any) -> None:
        if type(number) is not int or number in self.objects or number % 2 == self._next_number % 2:
            raise ValueError("it defines an object twice")
        kind = containers.BY_NAME.get(what)
        if kind:
            value = kind.create(*map(self.decode, parts))
        elif what == containers.INSTANCE.name:
            kind = containers.INSTANCE
            self.check_class(self.objects[parts[0]], object)
            value = kind.create(self.objects[parts[0]])
        else:
            value = self.build_other(number, what, *parts)
            self.mentions[number] = 0
        self.objects[number] = value
        self.numbers.setdefault(id(value), number)
        if kind:
            self._containers[number] = kind, kind.read(value)

    def take_dropped(self, dropped: list[int]) -> None:
        for number in dropped:
            self._forget(number)
            del self.objects[number]

    def unpack(self, data: bytes) -> Any:
        definitions, contents, dropped, node = Reader(BytesIO(data)).load()
        self._reading += 1
        try:
            for definition in definitions:
                self._take_definition(*definition)
            known = self._containers
            changes = [(known[number][0], number, list(nodes)) for number, nodes in contents]
            changes.sort(key=lambda change: change[0].order)
            for number in dropped:
                self._forget(number)
            self._dropped += dropped
            for kind, number, nodes in changes:
                kind.write(self.objects[number], self._decode_all(nodes))
                if number in known:
                    known[number] = kind, kind.read(self.objects[number])
            return self.decode(node)
        finally:
            self._reading -= 1
            while self._dropped and not self._reading:
                del self.objects[self._dropped.pop()]
