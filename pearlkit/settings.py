"""Settings as frozen dataclasses, built from a config and checked before any work starts."""

import dataclasses
import math
import typing
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from pearlkit.errors import UserError, suggest

T = TypeVar("T")


def from_config(cls: type[T], config: Mapping[str, Any], prefix: str = "") -> T:
    """The dataclass `cls` with the values of `config`, which must name only its fields."""
    types = typing.get_type_hints(cls)
    for name in config:
        if name not in types:
            raise unknown_field(prefix + name, [prefix + known for known in types])
    for field in dataclasses.fields(typing.cast(Any, cls)):
        if field.name not in config and field.default is dataclasses.MISSING:
            raise UserError(f"The config lacks the field {prefix + field.name!r}. Add it.")
    return cls(**{name: _value(types[name], config[name], prefix + name) for name in config})


def unknown_field(name: str, known: list[str]) -> UserError:
    hint = suggest(name, known) or f" Its fields are: {', '.join(known)}."
    return UserError(f"The config has no field {name!r}.{hint}")


def require(holds: bool, name: str, value: Any, must: str) -> None:
    if not holds:
        raise UserError(f"{name} is {value!r}, but it must be {must}.")


def require_positive(settings: Any, *names: str) -> None:
    for name in names:
        value = getattr(settings, name)
        require(0 < value < math.inf, name, value, "positive")


def _value(kind: Any, value: Any, name: str) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any:  # Its dataclass checks it.
        return value
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        require(isinstance(value, Mapping), name, value, "a group of fields")
        return from_config(kind, value, f"{name}.")
    if origin is tuple:
        require(isinstance(value, tuple | list), name, value, "a tuple")
        return tuple(_value(arguments[0], item, name) for item in value)
    if origin is Literal:
        require(value in arguments, name, value, f"one of {', '.join(arguments)}")
        return value
    require(isinstance(value, int | float if kind is float else kind), name, value, kind.__name__)
    return kind(value)
