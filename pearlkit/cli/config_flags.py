"""`--config=FILE --config.FIELD=VALUE --workdir=DIR`, read by absl and ml-collections."""

import datetime
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from absl import flags
from ml_collections import config_flags

from pearlkit.errors import UserError
from pearlkit.settings import unknown_field

_OVERRIDE = re.compile(r"--?(?:no)?config\.([^=]*)")
_USAGE = "Write: --config=FILE [--config.FIELD=VALUE …] [--workdir=DIR]"


def parse(argv: list[str]) -> tuple[dict[str, Any], Path, flags.FlagValues]:
    """The config with its overrides, the run's folder and all flags. `argv[0]` is ignored."""
    # Unknown fields are looked for in the bare config, where the nearest name can be offered.
    known = list(_fields(_read(argv[:1] + _config_flag(argv)).config.to_dict()))
    for match in filter(None, map(_OVERRIDE.match, argv)):
        if match[1] not in known:
            raise unknown_field(match[1], known)
    values = _read(argv)
    name = Path(config_flags.get_config_filename(values["config"])).stem
    default = Path("runs") / f"{name}-{datetime.datetime.now():%Y%m%d-%H%M%S}"
    return values.config.to_dict(), Path(values.workdir or default), values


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


def _fields(config: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name
