"""A config's functions and modules as text, which changes whenever their own code does.

The text goes into config.json, so that a run does not resume with other code. It is a name and a
hash. The hash covers an object's fields, and the bytecode and the constants of all that it uses
from the user's own files. Installed libraries count by name alone, and comments do not count.
"""

import dataclasses
import functools
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_PLAIN = (type(None), bool, int, float, complex, str, bytes, Path, np.generic, np.dtype, range)
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_OURS = ("pearl", "pearlkit", "pkernel")


def describe(value: Any) -> str:
    """
    >>> describe(functools.partial(round, ndigits=2))[:-8]
    'round(ndigits=2) #'
    """
    digest = hashlib.sha256("\0".join(_parts(value, {}, ())).encode(errors="replace"))
    return f"{_name(value)} #{digest.hexdigest()[:8]}"


def arguments(value: Any) -> dict[str, Any]:
    """What a module or a `functools.partial` was made with, by name."""
    if isinstance(value, functools.partial):
        return dict(value.keywords)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = (field.name for field in dataclasses.fields(value) if field.init)
        return {name: getattr(value, name) for name in names if name not in ("parent", "name")}
    return {}


def with_argument(value: Any, name: str, new: Any) -> Any:
    """A copy of a module or a `functools.partial`, with one of its `arguments` changed."""
    if isinstance(value, functools.partial):
        return functools.partial(value, **{name: new})
    return dataclasses.replace(value, **{name: new})


def _name(value: Any) -> str:
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_name, value))})"
    named = value.func if isinstance(value, functools.partial) else value
    given = ", ".join(f"{name}={_name(own)}" for name, own in arguments(value).items())
    return getattr(named, "__name__", type(named).__name__) + (f"({given})" if given else "")


def _parts(value: Any, seen: dict[int, Any], used: tuple[str, ...]) -> Iterator[str]:
    """`used` are the names in the code that refers to `value`, which pick from a Python module."""
    if isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, set | frozenset):  # Their order differs from process to process.
        yield from sorted("".join(_parts(each, {}, ())) for each in value)
    elif isinstance(value, tuple):
        yield from (part for each in value for part in _parts(each, seen, used))
    elif hasattr(value, "__array__") and not isinstance(value, type):
        yield _array(value)
    elif (place := hash((id(value), used if isinstance(value, ModuleType) else ()))) not in seen:
        seen[place] = value  # Held, so that no other object takes its id.
        yield _name(value)
        used = _names(value.__code__) if isinstance(value, FunctionType) else used
        yield from _parts(tuple(_contents(value, used)), seen, used)


def _names(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that it names, with those of its lambdas and comprehensions."""
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))
    return tuple(dict.fromkeys([*code.co_names, *inner]))


def _array(value: Any) -> str:
    try:
        array = np.asarray(value)
    except TypeError:  # A JAX key, which shows its numbers only as text.
        return repr(value)
    return (repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()).hex()


def _contents(value: Any, used: tuple[str, ...]) -> list[Any]:
    match value:
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case FunctionType() if _is_own(value):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            known = [value.__globals__.get(name) for name in used]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, known]
        case MethodType():
            return [value.__func__, value.__self__]
        case functools.partial():
            return [value.func, value.args, value.keywords]
        case ModuleType():
            own = _is_own_file(value.__name__, getattr(value, "__file__", None))
            return [vars(value).get(name) for name in used] if own else []
        case type():
            return _class_contents(value)
        case Mapping():
            return list(value.items())
        case list():
            return value
    if hasattr(value, "__wrapped__"):  # By `jax.jit`, say.
        return [value.__wrapped__]
    if dataclasses.is_dataclass(value):
        return [type(value), arguments(value)]
    return [type(value), getattr(value, "__dict__", None)] if _class_contents(type(value)) else []


def _class_contents(cls: type) -> list[Any]:
    """The user's own methods, with those of its bases, and its fields' defaults."""
    members = (member for base in cls.__mro__ for member in vars(base).values())
    functions = (inspect.unwrap(m) for m in members if isinstance(m, FunctionType | staticmethod))
    own = [each for each in functions if isinstance(each, FunctionType) and _is_own(each)]
    fields = dataclasses.fields(cls) if own and dataclasses.is_dataclass(cls) else ()
    return [*own, *(field.default for field in fields)]


def _is_own(function: FunctionType) -> bool:
    return _is_own_file(function.__globals__.get("__name__", ""), function.__code__.co_filename)


def _is_own_file(module: str, file: str | None) -> bool:
    package = module.partition(".")[0]
    if file is None or package in _OURS or package in sys.stdlib_module_names:
        return False
    return not (file.startswith(("<", *_LIBRARIES)) or "site-packages" in Path(file).parts)
