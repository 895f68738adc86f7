"""Turns either format's rules of scoring into one tree, which grader/judges/scoring.c adds up.

A test is {"test": its index, "accepted": its score unless the validator gives one, "rejected": its score}.
A group has "items", and may have these:

    rule      "sum", "min", "max", "avg", or "pass-fail", which gives "accepted" if all its items pass
    verdict   "any" or "always", if it can pass though some items fail
    stops     whether the items after the first that fails are left out
    requires  the tests without which it scores 0

The top group also has "full", the best score if that is known, and "always_counts" if it need not pass.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from statistics import fmean
from typing import Any

from groups import Group, Test
from settings import Package, Settings, mapping, number, words
from tree import RefusalError

Node = dict[str, Any]

LEGACY_KEYS = {"accept_score", "reject_score", "range", "on_reject", "grader_flags"}
RULES: dict[str, Callable[[list[float]], float]] = {"sum": sum, "min": min, "max": max, "avg": fmean}


def has_legacy_rules(package: Package, data: Group) -> bool:
    """Packages that were written for the drafts of 2023-07 often keep the legacy keys."""
    return package.is_legacy or any(LEGACY_KEYS & group.own.keys() for group in data.groups())


def _legacy_node(item: Group | Test, places: dict[str, int], overrides: Settings) -> Node:
    settings = item.settings | overrides
    if isinstance(item, Test):
        return {
            "test": places[item.path],
            "accepted": number(settings.get("accept_score", 1), "accept_score"),
            "rejected": number(settings.get("reject_score", 0), "reject_score"),
        }
    flags = words(settings, "grader_flags")
    always = "always" if "always_accept" in flags else None
    return {
        "items": [_legacy_node(each, places, overrides) for each in item.items],
        "rule": next((flag for flag in reversed(flags) if flag in RULES), "sum"),
        "verdict": always or ("any" if "accept_if_any_accepted" in flags else None),
        "stops": settings.get("on_reject", "break") in ("break", "first_error"),
    }


def _best(node: Node) -> float:
    return (
        node["accepted"] if "test" in node else RULES[node["rule"]]([_best(each) for each in node["items"]])
    )


def legacy_scoring(package: Package, data: Group, validator_may_score: bool) -> Node:
    grading = mapping(package.settings, "grading") or mapping(package.settings, "scoring")
    if grading.get("objective") == "min":
        raise RefusalError("a score that is to be made small is not supported")
    overrides = {key: value for key, value in grading.items() if key in LEGACY_KEYS}
    top = _legacy_node(data, {test.path: i for i, test in enumerate(data.tests())}, overrides)
    bounds = words(data.settings | overrides, "range") or ["inf"]
    full = number(bounds[-1], "range", may_be_infinite=True) if validator_may_score else _best(top)
    return top | {"full": full if math.isfinite(full) else None}


def _rules_of(group: Group) -> Settings:
    """A draft of 2023-07 had these under `scoring`, with other names."""
    names = {"score": "max_score", "aggregation": "score_aggregation"}
    return {names.get(key, key): value for key, value in mapping(group.own, "scoring").items()} | group.own


def required_groups(group: Group) -> list[str]:
    return [f"data/{name}" for name in words(_rules_of(group), "require_pass")]


def _modern_node(group: Group, data: Group, places: dict[str, int]) -> Node:
    rules, is_top = _rules_of(group), group.path == "data/secret"
    rule = rules.get("score_aggregation", "sum" if is_top else "pass-fail")
    stated = rules.get("max_score", 100 if is_top else "unbounded")
    full = None if stated == "unbounded" else number(stated, "max_score")
    if rule not in ("sum", "min", "pass-fail"):
        raise RefusalError(f"{group.path} has an unknown score_aggregation")

    inner = [item for item in group.items if is_top and isinstance(item, Group) and item.own]
    if inner and len(inner) < len(group.items):
        raise RefusalError("data/secret has both groups and tests outside them")
    tests = group.tests()
    share = (full or 0) / (len(tests) if rule == "sum" else 1)
    items = [_modern_node(each, data, places) for each in inner]
    if full is not None and rule != "pass-fail" and any(item["full"] is None for item in items):
        raise RefusalError("each group needs a max_score, unless that of data/secret is unbounded")

    requires = []
    known = {each.path: each for each in data.groups()}
    for path in required_groups(group):
        other = known.get(path) or known.get(path.replace("data/", "data/secret/", 1))
        if not other and path != "data/sample":
            raise RefusalError(f"{group.path} requires {path}, which has no tests")
        requires += [places[test.path] for test in other.tests()] if other else []
    if items and full is not None and rule != "pass-fail":
        full = min(full, RULES[rule]([item["full"] for item in items]))
    items = items or [{"test": places[test.path], "accepted": share} for test in tests]
    return {"items": items, "rule": rule, "accepted": full, "full": full, "requires": requires}


def modern_scoring(data: Group) -> Node:
    secret = next(group for group in data.groups() if group.path == "data/secret")
    places = {test.path: i for i, test in enumerate(data.tests())}
    return _modern_node(secret, data, places) | {"always_counts": True}
