"""`--config=FILE --config.FIELD=VALUE --workdir=DIR`, read by absl and ml-collections."""

import ast
import contextlib
import datetime
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from absl import flags
from ml_collections import config_flags

from pearlkit.errors import UserError
from pearlkit.settings import require, unknown_field

_OVERRIDE = re.compile(r"--?(?:no)?config\.([^=]*)")
_USAGE = "Write: --config=FILE [--config.FIELD=VALUE …] [--workdir=DIR]"


def parse(argv: list[str]) -> tuple[dict[str, Any], Path, flags.FlagValues]:
    """The config with its overrides, the run's folder and all flags. `argv[0]` is ignored."""
    flag = _config_flag(argv)
    # A config may import the files beside it, as a script may.
    sys.path.append(str(Path(flag[0].partition("=")[2]).absolute().parent))
    # Unknown fields are looked for in the bare config, where the nearest name can be offered.
    known = dict(_fields(_read(argv[:1] + flag).config.to_dict()))
    for match in filter(None, map(_OVERRIDE.match, argv)):
        if match[1] not in known:
            raise unknown_field(match[1], list(known))
    # ml-collections can set neither a frozen module's field nor one that takes any type.
    ours = [word for word in argv if (flagged := _OVERRIDE.match(word)) and known[flagged[1]]]
    values = _read([word for word in argv if word not in ours])
    config = values.config.to_dict()
    for word in ours:
        field, equals, text = word.partition("config.")[2].partition("=")
        require(bool(equals), "A flag", word, f"written as --config.{field}=VALUE")
        config = _with(config, field.split("."), text, field)
    name = Path(config_flags.get_config_filename(values["config"])).stem
    default = Path("runs") / f"{name}-{datetime.datetime.now():%Y%m%d-%H%M%S}"
    return config, Path(values.workdir or default), values


def _config_flag(argv: list[str]) -> list[str]:
    for i, word in enumerate(argv):
        if match := re.fullmatch(r"--?config(?:=(.*))?", word):
            path = match[1] or "".join(argv[i + 1 : i + 2])
            if not Path(path).is_file():
                raise UserError(f"There is no config file {path!r}. Try configs/shapes.py.")
            return [f"--config={path}"]
    raise UserError(f"No config was named. {_USAGE}")


def _read(argv: list[str]) -> flags.FlagValues:
    values = flags.FlagValues()
    config_flags.DEFINE_config_file("config", flag_values=values, sys_argv=argv)
    flags.DEFINE_string("workdir", None, "The run's folder.", flag_values=values)
    flags.DEFINE_bool("skip_finished", False, "A finished folder is no error.", flag_values=values)
    flags.DEFINE_bool("distributed", False, "Join the other processes.", flag_values=values)
    flags.DEFINE_string("coordinator", None, "The first one's HOST:PORT.", flag_values=values)
    flags.DEFINE_integer("num_processes", None, "Their number.", flag_values=values)
    flags.DEFINE_integer("process_id", None, "This one's, from 0.", flag_values=values)
    try:
        stray = values(argv)[1:]
        values.config.to_dict()
    except Exception as error:  # A config is the user's own Python, and may raise anything.
        raise UserError(f"Cannot read the config or its flags: {error}. {_USAGE}") from error
    if stray:
        raise UserError(f"Unexpected argument {stray[0]!r}. {_USAGE}")
    return values


def _fields(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, bool]]:
    """Each field's path, and whether it is code or an argument of code, which `_with` sets."""
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", callable(value) or value is None or name == "experiment"
            inner = _fields(_arguments(value), f"{prefix}{name}.")
            yield from ((path, True) for path, _ in inner)


def _arguments(value: Any) -> dict[str, Any]:
    if not callable(value):
        return {}
    from pearlkit.experiments.own_code import arguments  # Slow to import, and seldom needed.

    return arguments(value)


def _with(holder: Any, path: list[str], text: str, field: str) -> Any:
    """A copy of the config, or of a module or a `functools.partial` in it, with one new value."""
    if not path:
        return _parsed(text, holder, field)
    if isinstance(holder, Mapping):
        return {**holder, path[0]: _with(holder[path[0]], path[1:], text, field)}
    from pearlkit.experiments.own_code import with_argument

    return with_argument(holder, path[0], _with(_arguments(holder)[path[0]], path[1:], text, field))


def _parsed(text: str, old: Any, field: str) -> Any:
    """A Python literal of the old value's type. Code gives way to None, or to a name."""
    value: Any = text
    with contextlib.suppress(ValueError, SyntaxError):
        value = text if isinstance(old, str) else ast.literal_eval(text)
    if old is None or (callable(old) and (value is None or field == "experiment")):
        return value
    require(not callable(old), field, text, "set in the config's file, since it is code")
    kinds: dict[type, Any] = {float: (int, float), list: (tuple, list), tuple: (tuple, list)}
    require(isinstance(value, kinds.get(type(old), type(old))), field, text, type(old).__name__)
    return type(old)(value)
