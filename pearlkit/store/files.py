"""Files that appear whole or not at all, and that outlast a crash."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from pearlkit.errors import UserError
from pearlkit.io.tree import walk

PARTIAL = ".partial"


def require_new(path: Path) -> None:
    """Check, before the work, that a user's output file can be made and overwrites nothing."""
    if path.exists():
        raise UserError(f"{path} already exists. Name a new file.")
    if not path.parent.is_dir():
        raise UserError(f"There is no folder {path.parent}. Make it, or name a file elsewhere.")


def require_outside(out: Path, source: str) -> None:
    if Path(source).is_dir() and out.resolve().is_relative_to(Path(source).resolve()):
        raise UserError(f"{out} is inside {source}, so it would be read as data. Name another.")


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and move the file there only once it is on disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        move(partial, path)
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Fill a folder beside `path`, which must be new or empty, and then move it there."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already exists. Name a new or empty folder.")
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    shutil.rmtree(partial, ignore_errors=True)  # Of a killed process that had the same number.
    partial.mkdir(parents=True)
    try:
        yield partial
        move(partial, path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def move(source: Path, destination: Path) -> None:
    """Rename a file or a folder, and wait until the rename is on disk."""
    source.replace(destination)
    if os.name == "posix":  # Windows cannot open a folder.
        folder = os.open(destination.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def fingerprint(source: str) -> str:
    """A hash of a file, or of all files under a folder. A source that is no path is its own.

    Names within a folder count, since they hold the classes. Hidden files do not.
    """
    path = Path(source)
    if not path.exists():
        return source
    digest = hashlib.sha256()
    for name in walk(path) if path.is_dir() else [""]:
        if (path / name).is_file():
            with (path / name).open("rb") as file:
                digest.update(os.fsencode(name) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
