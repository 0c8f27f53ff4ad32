"""The `pearlkit` command. It only parses arguments, and imports the work when it is asked for."""

import sys
from collections.abc import Sequence

from pearlkit.cli import commands
from pearlkit.errors import UserError

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake ends in one message and the status 2."""
    try:
        commands.dispatch(list(sys.argv[1:] if argv is None else argv))
    except UserError as error:
        print(f"pearlkit: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"pearlkit: {where}{error.strerror or error}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pearlkit: Stopped. A run resumes when given the same folder.", file=sys.stderr)
        return 130
    return 0
