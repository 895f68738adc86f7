"""A package's programs: its output validator, its accepted submissions and its included files."""

from __future__ import annotations

import posixpath
import re
from typing import Any

from settings import Package
from tree import RefusalError, text_of

REFERENCES_MAX = 5

# References are tried in this order, so that a package with one in Python needs no other image.
ENDINGS = {
    "python": (".py", ".py3"),
    "cpp": (".cc", ".cpp", ".cxx", ".c++", ".C"),
    "c": (".c",),
    "java": (".java",),
    "rust": (".rs",),
    "go": (".go",),
    "javascript": (".js",),
    "typescript": (".ts",),
    "bash": (".sh",),
}

# The other languages start from one file, which finds the rest by itself.
COMPILED_TOGETHER = ("cpp", "c", "java", "go")


def _language_of(path: str, text: str) -> str | None:
    if re.match(r"#!.*python2\b", text):
        return None
    return next((name for name, endings in ENDINGS.items() if path.endswith(endings)), None)


def _is_named_main(path: str) -> bool:
    return posixpath.splitext(path)[0].lower() in ("main", "__main__")


def _find_validator(package: Package) -> str | None:
    tree = package.tree
    found = tree.children("output_validators")
    if tree.children("output_validator"):
        found = ["output_validator"]
    if len(found) > 1:
        raise RefusalError("several output validators are not supported")
    while found and len(inner := tree.children(found[0])) == 1:
        found = inner
    return found[0] if found else None


def read_validator(package: Package) -> dict[str, Any] | None:
    """Gives the output validator as a row's checker or interactor."""
    path = _find_validator(package)
    if not path:
        return None
    folder = path if package.tree.is_folder(path) else posixpath.dirname(path)
    files = {each[len(folder) + 1 :]: package.read_source(each) for each in package.tree.files_under(path)}
    if "build" in files or "run" in files:
        raise RefusalError("an output validator with a build or run script is not supported")
    languages = {name: _language_of(name, text) for name, text in files.items()}
    language = max(ENDINGS, key=lambda each: (list(languages.values()).count(each), each == "cpp"))
    sources = [name for name in files if languages[name] == language]
    if not sources:
        raise RefusalError(f"the language of the output validator {path} is not supported")
    starts = re.compile(r"\bmain\s*\(|__main__")
    main = min(sources, key=lambda name: (not _is_named_main(name), not starts.search(files[name]), name))
    return {
        "protocol": "kattis",
        "language": language,
        "filename": main,
        "code": files.pop(main),
        "files": files,
        "sources": [name for name in sources if name != main and language in COMPILED_TOGETHER],
    }


def read_references(package: Package) -> list[dict[str, str]]:
    """Only a submission of one file can be an answer."""
    found = []
    for path in package.tree.children("submissions/accepted"):
        files = package.tree.files_under(path)
        code = package.read_source(files[0]) if len(files) == 1 else ""
        if code and (language := _language_of(files[0], code)):
            found.append({"language": language, "code": code})
    return sorted(found, key=lambda each: list(ENDINGS).index(each["language"]))[:REFERENCES_MAX]


def _read_folder(package: Package, folder: str) -> dict[str, str]:
    files = {}
    for path in package.tree.files_under(folder):
        try:
            files[path[len(folder) + 1 :]] = package.fill(text_of(package.tree.read(path)))
        except UnicodeDecodeError:
            raise RefusalError(
                f"included files that are not text, such as {path}, are not supported"
            ) from None
    return files


def read_included(package: Package) -> dict[str, Any]:
    """The legacy format adds a language's files to the default ones, and the later formats replace those."""
    folders = {
        posixpath.basename(path): _read_folder(package, path)
        for path in package.tree.children("include")
        if package.tree.is_folder(path)
    }
    default = folders.get("default", {})
    included: dict[str, Any] = {"default": {"files": default}}
    for language, endings in ENDINGS.items():
        own = folders.get("python3" if language == "python" else language)
        files = default if own is None else {**default, **own} if package.is_legacy else own
        sources = [name for name in files if name.endswith(endings)]
        drivers = [name for name in sources if _is_named_main(name)]
        if drivers and language not in ("c", "cpp", "go"):
            included[language] = {"refusal": f"an included driver, {drivers[0]}, is not supported"}
        elif files:
            # The sample's own file is named main.
            names = {name: f"included_{name}" if name in drivers else name for name in files}
            included[language] = {
                "files": {names[name]: text for name, text in files.items()},
                "sources": [names[name] for name in sources if language in COMPILED_TOGETHER],
            }
    return included
