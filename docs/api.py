"""Writes api.md from the public names' signatures and docstrings: python docs/api.py"""

import dataclasses
import importlib
import inspect
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MODULES = ("pearlkit", "pkernel", "pearl")
_FLAX_FIELDS = ("parent", "name")
_TOP = """# API reference

These names are [stable](architecture.md#what-is-stable). `help()` on any gives its formula, its
shapes and an example, and `pearlkit COMMAND --help` gives a command's flags. `python docs/api.py`
writes this page. `pearlkit.synthesis.Synthesizer` and `pearlkit.hiding.Hider` are other names for
the two classes of `pearlkit`.
"""


def reference() -> str:
    return "\n".join([_TOP, *(line for name in MODULES for line in _section(name))])


def _section(name: str) -> Iterator[str]:
    module = importlib.import_module(name)
    members = {own: getattr(module, own) for own in sorted(module.__all__, key=str.lower)}
    inner = [value.__name__ for value in members.values() if inspect.ismodule(value)]
    yield f"## {name}\n"
    for own, value in members.items():
        if not inspect.ismodule(value):
            yield f"- {_entry(own, value)}"
            yield from (f"  - {_entry(*each)}" for each in _methods(value))
            if name == "pearlkit" and inspect.isfunction(value):
                yield from _result(inspect.signature(value).return_annotation)
    yield ""
    for each in inner:
        yield from _section(each)


def _result(kind: type) -> Iterator[str]:
    kinds = typing.get_args(kind) or (kind,)
    yield from (f"  - {_summary(each)}" for each in kinds)
    names = [name for name in ("to_json", "save") if hasattr(kinds[0], name)]
    yield from (f"  - {_entry(name, getattr(kinds[0], name))}" for name in names)


def _methods(value: Any) -> Iterator[tuple[str, Any]]:
    for name in vars(value) if inspect.isclass(value) else ():
        method = getattr(value, name, None)
        own = getattr(getattr(method, "fget", method), "__module__", None) == value.__module__
        if own and method.__doc__ and not name.startswith("_"):
            yield name, method


def _summary(value: Any) -> str:
    return " ".join((value.__doc__ or "").split("\n\n")[0].split())


def _entry(name: str, value: Any) -> str:
    summary = _summary(value)
    if summary.startswith(f"{name}("):  # Python made it up from the fields.
        summary = ""
    return f"`{name}{_arguments(value)}` {summary}".strip()


def _arguments(value: Any) -> str:
    if not callable(value) or getattr(value, "_is_protocol", False):
        return ""
    if inspect.isclass(value) and issubclass(value, Exception):
        return ""
    words = []
    for name, each in inspect.signature(value).parameters.items():
        if name == "self" or (hasattr(value, "apply") and name in _FLAX_FIELDS):
            continue
        if each.kind is each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        words.append(name if each.default is each.empty else f"{name}={_default(each.default)}")
    return f"({', '.join(words)})"


def _default(value: Any) -> str:
    if dataclasses.is_dataclass(value):
        return f"{type(value).__name__}(…)"
    return getattr(value, "__name__", repr(value))


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(reference(), encoding="utf-8")
