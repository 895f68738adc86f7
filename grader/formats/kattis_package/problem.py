"""Makes one package into the object that grader/formats/kattis.c reads.

timeout, memory_mib, output_mib   the limits
languages                         those that are allowed, unless all are
checker or interactor             as in any row
tests                             each has a name, an input, an output, and arguments for the validator
included, references              from programs.py
scoring                           from scoring.py, if it is a scoring problem
"""

from __future__ import annotations

import re
from typing import Any

from groups import Group, read_group, read_test
from programs import read_included, read_references, read_validator
from scoring import has_legacy_rules, legacy_scoring, modern_scoring, required_groups
from settings import Package, mapping, number, words
from tree import RefusalError, Tree

VERSIONS = ("legacy", "legacy-icpc", "2023-07", "2023-07-draft", "2025-09", "2025-09-draft")
KINDS = ("pass-fail", "scoring", "interactive", "default", "custom", "score")
USUAL_MEMORY_MIB = 2048
USUAL_OUTPUT_MIB = 8

# Kattis counts a program's own code and libraries, and a VM starts with some memory beyond its limit.
UNCOUNTED_MIB = 4
LEAST_MEMORY_MIB = 16


def _read_kinds(package: Package) -> list[str]:
    """The legacy format says under `validation` what the later ones say under `type`."""
    if package.version not in VERSIONS:
        raise RefusalError(f"version {package.version} of the format is not supported")
    kinds = words(package.settings, "type") + words(package.settings, "validation")
    for kind in kinds:
        if kind not in KINDS:
            raise RefusalError(f"{kind} problems are not supported")
    if package.tree.children("static_validator"):
        raise RefusalError("a static validator is not supported")
    return kinds


def _read_time_limit(package: Package) -> float | None:
    """DOMjudge's two files are the usual places for the limit of a legacy package."""
    given = mapping(package.settings, "limits").get("time_limit")
    if given is None and package.tree.is_file(".timelimit"):
        given = package.read_source(".timelimit")
    if given is None and package.tree.is_file("domjudge-problem.ini"):
        found = re.search(
            r"""(?m)^timelimit\s*=\s*['"]?([^'"\s]+)""", package.read_source("domjudge-problem.ini")
        )
        given = found and found[1]
    return None if given is None else number(given, "the time limit")


def _read_data(package: Package, is_scored: bool) -> Group:
    """Leaves out the samples where they have no bearing on the result."""
    data = read_group(package)
    groups = data.groups()
    if not any(group.path == "data/secret" for group in groups):
        raise RefusalError("there are no tests in data/secret")
    for group in groups:
        if group.own.get("grading") == "custom":
            raise RefusalError("a custom grader is not supported")
        for flag in words(group.own, "grader_flags"):
            if flag in ("always_accept", "accept_if_any_accepted") and not is_scored:
                raise RefusalError(f"{flag} is not supported in a pass-fail problem")
    if has_legacy_rules(package, data):
        ignores_samples = "ignore_sample" in words(data.own, "grader_flags")
    else:
        ignores_samples = is_scored and not any("data/sample" in required_groups(each) for each in groups)
    data.items = [item for item in data.items if not (ignores_samples and item.path == "data/sample")]
    return data


def read_problem(tree: Tree) -> dict[str, Any]:
    package = Package(tree)
    kinds = _read_kinds(package)
    is_interactive = "interactive" in kinds
    validator = read_validator(package) if "custom" in kinds or not package.is_legacy else None
    if not validator and ("custom" in kinds or is_interactive):
        raise RefusalError("it needs an output validator, and has none")
    data = _read_data(package, "scoring" in kinds)
    scoring = None
    if "scoring" in kinds and has_legacy_rules(package, data):
        scoring = legacy_scoring(package, data, "score" in kinds if package.is_legacy else bool(validator))
    elif "scoring" in kinds:
        scoring = modern_scoring(data)
    limits = mapping(package.settings, "limits")
    memory_mib = number(limits.get("memory") or USUAL_MEMORY_MIB, "the memory limit")
    return {
        "timeout": _read_time_limit(package),
        "memory_mib": max(memory_mib - UNCOUNTED_MIB, LEAST_MEMORY_MIB),
        "output_mib": number(limits.get("output") or USUAL_OUTPUT_MIB, "the output limit"),
        "languages": [name for name in words(package.settings, "languages") if name != "all"],
        "interactor" if is_interactive else "checker": validator or {"protocol": "kattis"},
        "tests": [read_test(package, test, needs_answer=not is_interactive) for test in data.tests()],
        "included": read_included(package),
        "references": read_references(package),
        "scoring": scoring,
    }
