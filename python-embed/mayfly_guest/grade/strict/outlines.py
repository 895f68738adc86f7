"""Copies a signature and a dataclass's fields, which `inspect` and `dataclasses` look for in attributes."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any


def _given(absent: object, **values: Any) -> tuple[tuple[str, Any], ...]:
    return tuple((name, value) for name, value in values.items() if value is not absent)


def _take_signature(target: Any) -> Any:
    try:
        signature = inspect.signature(target)
    except (TypeError, ValueError) as error:
        raise AttributeError("__signature__") from error
    parameters = tuple(
        (each.name, int(each.kind), _given(each.empty, default=each.default, annotation=each.annotation))
        for each in signature.parameters.values()
    )
    return parameters, _given(signature.empty, return_annotation=signature.return_annotation)


def _build_signature(parameters: Any, result: Any) -> inspect.Signature:
    built = [inspect.Parameter(name, kind, **dict(rest)) for name, kind, rest in parameters]
    return inspect.Signature(built, **dict(result))


def _take_fields(target: Any) -> Any:
    if not dataclasses.is_dataclass(target):
        raise AttributeError("__dataclass_fields__")
    wanted = ("default", "default_factory", "init", "repr", "compare", "kw_only")
    options = [name for name in wanted if hasattr(dataclasses.Field, name)]
    return tuple(
        (each.name, each.type, _given(dataclasses.MISSING, **{name: getattr(each, name) for name in options}))
        for each in dataclasses.fields(target)
    )


def _build_fields(*fields: Any) -> dict[str, Any]:
    built = {}
    for name, kind, options in fields:
        if not str.isidentifier(name) or name.startswith("__"):  # asdict reads the attribute of this name
            raise AttributeError("__dataclass_fields__")
        field = built[name] = dataclasses.field(**dict(options))
        field.name, field.type, field._field_type = name, kind, vars(dataclasses)["_FIELD"]
    return built


def _take_options(target: Any) -> Any:
    options = target.__dataclass_params__
    return options.eq, options.order, options.frozen


def _build_options(eq: bool, order: bool, frozen: bool) -> Any:
    """With `repr`, pprint would look inside the class's __repr__."""
    return SimpleNamespace(eq=eq, order=order, frozen=frozen, repr=False)


# For each attribute, what the solution's VM takes from the object, and what the test's VM builds of that.
BY_ATTRIBUTE: dict[str, tuple[Callable[[Any], Any], Callable[..., Any]]] = {
    "__signature__": (_take_signature, _build_signature),
    "__dataclass_fields__": (_take_fields, _build_fields),
    "__dataclass_params__": (_take_options, _build_options),
}
