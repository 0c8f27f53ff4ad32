"""Tables for the terminal."""

from collections.abc import Mapping


def text_table(corner: str, rows: Mapping[str, Mapping[str, float]]) -> str:
    """Named rows of figures in aligned columns, with a dash where a row has no figure.

    >>> print(text_table("Data", {"real": {"auc": 0.9}, "synthetic": {}}))
    Data         auc
    real       0.900
    synthetic      –
    """
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    lines = [[corner, *columns]] + [
        [name, *(f"{row[column]:.3f}" if column in row else "–" for column in columns)]
        for name, row in rows.items()
    ]
    first, *widths = (max(map(len, cells)) for cells in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
    )
