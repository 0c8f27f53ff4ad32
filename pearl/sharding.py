"""Spreading records over the axis "data" of the mesh that `jax.set_mesh` has set, if any."""

import contextlib
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils


def devices() -> int:
    mesh = jax.sharding.get_abstract_mesh()
    return mesh.shape["data"] if "data" in mesh.auto_axes else 1


def by_records(records: Any) -> Any:
    """The same batch. Its sums and its batch statistics are still those of all its records."""
    return jax.lax.with_sharding_constraint(records, jax.P("data")) if devices() > 1 else records


def own_devices() -> contextlib.AbstractContextManager:
    """The mesh, less other processes' devices and any that may round unlike the first."""
    mesh = jax.sharding.get_mesh()
    if mesh.empty:
        return contextlib.nullcontext()
    own = mesh.local_devices if devices() > 1 else mesh.local_devices[:1]
    alike = [device for device in own if device.device_kind == own[0].device_kind]
    return jax.set_mesh(jax.sharding.Mesh(np.array(alike), ("data",)))


def on_each_device(function: Callable[[Any], Any], size: int) -> Callable[[Any], Any]:
    """`function` of `size` records, run on each device's part."""
    if devices() == 1 or size % devices():
        return function
    return jax.shard_map(function, in_specs=jax.P("data"), out_specs=jax.P("data"), check_vma=False)


def bytes_from_first(data: bytes) -> bytes:
    """The first process's `data`. Every process must call this."""
    length = int(multihost_utils.broadcast_one_to_all(len(data)))
    padded = data[:length].ljust(1 << length.bit_length())  # Each new size is compiled anew.
    shared = multihost_utils.broadcast_one_to_all(np.frombuffer(padded, np.uint8))
    return np.asarray(shared, np.uint8).tobytes()[:length]
