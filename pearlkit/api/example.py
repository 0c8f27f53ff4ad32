"""`pearlkit example --linked`: made-up linked tables in a folder."""

from pathlib import Path

from pearlkit.datasets.cohort import cohort
from pearlkit.io.tables.writing import write_table
from pearlkit.store.files import whole_folder


def write_cohort(folder: Path, patients: int, seed: int = 0) -> list[Path]:
    """Write patients.csv, visits.csv and labs.csv, and return their paths in that order.

    Args:
        folder: It must be new or empty.
        patients: How many people the tables are about.
        seed: The same seed gives the same files.
    """
    with whole_folder(folder) as staged:
        tables = cohort(patients, seed)
        for name, table in tables.items():
            with (staged / f"{name}.csv").open("wb") as file:
                write_table(file, [table])
    return [folder / f"{name}.csv" for name in tables]
