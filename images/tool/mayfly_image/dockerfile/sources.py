"""Finds the files that COPY's sources name, in the context or in an image."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ..paths import Names
from ..report import ImageError
from ..view import text_of
from .nodes import Files, Node, find, follow, resolve, split, walk
from .patterns import Exclusions, compile_pattern, has_wildcards
from .plan import absolute
from .steps import Copy


@dataclass(frozen=True)
class Source:
    """One file or folder. `files` has itself first, and then what it holds, by paths that start at it."""

    name: bytes
    files: Files


def matches(root: Node, folder: Names, patterns: Names, *, is_deep: bool) -> Iterator[Names]:
    """Yield the paths below a folder that match. If `is_deep`, a name of `**` is any number of folders."""
    if not patterns:
        yield folder
    elif not (node := follow(root, folder)):
        return
    elif patterns[0] == b"**" and is_deep:
        for names, below in walk(node):
            if below.is_folder:
                yield from matches(root, folder + names, patterns[1:], is_deep=True)
    else:
        expression = compile_pattern(text_of(patterns[0]))
        for name in sorted(name for name in node.children if expression.fullmatch(text_of(name))):
            yield from matches(root, (*folder, name), patterns[1:], is_deep=is_deep)


def without(files: Files, exclusions: Exclusions) -> Files:
    """Return the files that --exclude leaves, and the folders above them."""
    if not exclusions.rules:
        return files
    kept = [names for names, _ in files if not exclusions.excludes(names)]
    needed = {names[:depth] for names in kept for depth in range(len(names) + 1)} | {()}
    return [(names, node) for names, node in files if names in needed]


def apart(node: Node, names: Names = ()) -> Files:
    """Return a file and all below it, as hard links only of each other: links may lead to it twice."""
    mark = object()
    return [(path, replace(each, group=mark)) for path, each in walk(node, names)]


def with_parents(root: Node, start: Names, paths: list[Names]) -> Files:
    """Return paths below a folder, each with the folders that lead to it and with all that it holds."""
    files: dict[Names, Node] = {}
    for path in paths:
        for depth in range(len(start), len(path)):
            if folder := follow(root, path[:depth]):
                files[path[len(start) : depth]] = folder
        if node := find(root, resolve(root, path[:-1]) + path[-1:]):
            files |= apart(node, path[len(start) :])
    return sorted(files.items())


def find_sources(root: Node, step: Copy, explain_absence: Callable[[Names], str]) -> list[Source]:
    """Return a step's sources. A pattern may match nothing, but a plain name must be there."""
    exclusions = Exclusions(step.exclusions)
    sources = []
    for written in step.sources:
        whole = split(absolute(written))
        is_pattern = has_wildcards(written)
        paths = list(matches(root, (), whole, is_deep=step.keeps_parents)) if is_pattern else [whole]
        if step.keeps_parents and paths and (is_pattern or follow(root, whole)):
            before, pivot, _ = written.partition("/./")
            depth = len(split(absolute(before))) if pivot else 0
            for start in sorted({path[:depth] for path in paths}):
                files = with_parents(root, start, [path for path in paths if path[:depth] == start])
                sources.append(Source(b"", without(files, exclusions)))
            continue
        for path in paths:
            node = follow(root, path)
            if not node:
                raise ImageError(explain_absence(path))
            if node.is_folder or not exclusions.excludes(path[-1:]):
                sources.append(Source(b"".join(path[-1:]), without(apart(node), exclusions)))
    return sources
