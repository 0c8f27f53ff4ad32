"""Training curves for TensorBoard, if that extra is installed."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path


def write_curves(folder: Path, log: Sequence[Mapping[str, float]], since: int = 0) -> None:
    """Add the rows from `since` on to `folder`/tensorboard. From 0, it starts afresh."""
    try:
        from tensorboardX import SummaryWriter
    except ImportError:
        return
    if not since:
        shutil.rmtree(folder / "tensorboard", ignore_errors=True)
    # A name of its own, since writers that start within one second would share a file.
    with SummaryWriter(str(folder / "tensorboard"), filename_suffix=f".{since:04}") as writer:
        for row in log[since:]:
            for name in row.keys() - {"step"}:
                writer.add_scalar(name, row[name], int(row["step"]))
