"""Keeps the files whose paths a test passes the same in both VMs. The solution can change no others."""

from __future__ import annotations

import io
import os
import re
import shutil
from typing import Any, Dict, Optional

Files = Dict[str, Optional[bytes]]  # None is a folder

# A file of Python is left out, so that a solution cannot make the test import its code.
_is_data_path = re.compile(r"(/tmp/\w|(?!.*\.(py\w?|pth|so)$)(\./)?\w)(?!.*\.\.)[\w ./-]{0,200}").fullmatch
_ROOTS_MAX = 64


def _read_tree(path: str, files: Files) -> None:
    if os.path.islink(path):
        return
    try:
        if os.path.isdir(path):
            files[path] = None
            for name in os.listdir(path):
                _read_tree(f"{path}/{name}", files)
        elif os.path.isfile(path):
            with io.FileIO(path) as file:  # the test may have patched `open`
                files[path] = file.readall()
    except OSError:
        return


class PassedFiles:
    """The files under the paths that the test has passed, as both sides last knew them."""

    def __init__(self) -> None:
        self.roots: list[str] = []
        self.known: Files = {}

    def notice(self, argument: Any) -> bool:
        """Returns whether a call's argument is a path that is new among the roots."""
        if type(argument) is not str and not issubclass(type(argument), os.PathLike):
            return False
        text = os.fspath(argument)
        if type(text) is not str or ("." not in text and "/" not in text) or not _is_data_path(text):
            return False
        path = os.path.abspath(text)
        if path in self.roots or not os.path.isdir(os.path.dirname(path)):
            return False
        self.roots, self.known = [*self.roots[-_ROOTS_MAX:], path], {}
        return True

    def watch(self, folder: str, *roots: str) -> None:
        """Takes over the test's working folder and its roots."""
        for each in (folder, *map(os.path.dirname, roots)):
            os.makedirs(each, exist_ok=True)
        os.chdir(folder)
        self.roots = list(roots)
        self.changes()

    def changes(self) -> tuple[Any, ...]:
        """Returns each changed path with its contents, which are False if it has gone."""
        files: Files = {}
        for root in self.roots:
            _read_tree(root, files)
        changed = [(path, files[path]) for path in files if self.known.get(path, False) != files[path]]
        gone = [(path, False) for path in self.known if path not in files]
        self.known = files
        return (*gone, *changed)

    def apply(self, changes: Any) -> None:
        for path, contents in changes:
            is_inside = any(path == root or path.startswith(root + "/") for root in self.roots)
            if type(path) is not str or not is_inside or os.path.normpath(path) != path:
                continue
            self.known[path] = contents
            if contents is False:
                del self.known[path]
                if os.path.isdir(path):
                    shutil.rmtree(path)
                elif os.path.exists(path):
                    os.unlink(path)
            elif contents is None:
                os.makedirs(path, exist_ok=True)
            else:
                with io.FileIO(path, "w") as file:
                    file.write(contents)
