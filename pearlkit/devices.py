"""One mesh of all devices, and what several processes must agree on.

Every process runs the whole program on the same data, and its devices take a part of each batch.
"""

import contextlib
import io
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jax
from jax.experimental import multihost_utils

from pearl.sharding import bytes_from_first
from pearlkit.errors import UserError


def join(coordinator: str | None, processes: int | None, index: int | None) -> None:
    """On a TPU pod or under Slurm, JAX finds for itself whatever is None."""
    jax.config.update("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
    try:
        jax.distributed.initialize(coordinator, processes, index)
    except ValueError as error:
        raise UserError(
            f"Cannot join the other processes ({error}). Away from a TPU pod or Slurm, give "
            "--coordinator=HOST:PORT, --num_processes and --process_id."
        ) from error


def all_devices() -> contextlib.AbstractContextManager:
    if jax.device_count() == 1:
        return contextlib.nullcontext()
    return jax.set_mesh(
        jax.make_mesh((jax.device_count(),), ("data",), (jax.sharding.AxisType.Auto,))
    )


def on_any_process(flag: bool) -> bool:
    return flag if jax.process_count() == 1 else bool(multihost_utils.process_allgather(flag).any())


@contextlib.contextmanager
def own_folder(folder: Path) -> Iterator[Path]:
    """`folder` for the first process, and a passing copy of it for each other.

    So only one writes there, all resume from the same step, and they need no shared disk.
    """
    if jax.process_count() == 1:
        yield folder
        return
    packed, first = io.BytesIO(), jax.process_index() == 0
    with tarfile.open(fileobj=packed, mode="w") as archive:
        if first and folder.is_dir():
            archive.add(folder.resolve(), ".")
    data = bytes_from_first(packed.getvalue())
    if first:
        yield folder
        return
    with tempfile.TemporaryDirectory() as copy:
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # From 3.11.4 on.
            archive.extractall(copy)
        yield Path(copy)
