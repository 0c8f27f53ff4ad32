"""A ledger, for the terminal."""

from pearlkit.reports.text import text_table
from pearlkit.store.formats import Document
from pearlkit.store.ledger import protected


def summary(book: Document) -> str:
    spent, releases = book["spent"], book["releases"]
    lines = [
        f"Spent: epsilon {spent['epsilon']:g} of {book['epsilon']:g}, and delta "
        f"{spent['delta']:g} of {book['delta']:g}."
    ]
    if releases:
        rows = {
            f"{i}. {each['release']}": {
                "Date": each["date"],
                "epsilon": f"{each['epsilon']:g}",
                "delta": f"{each['delta']:g}",
                "State": "finished" if each["finished"] else "unfinished",
            }
            for i, each in enumerate(releases, 1)
        }
        lines += [
            f"It protects each {protected(releases[0]['unit'])}.",
            "",
            text_table("Release", rows),
        ]
    return "\n".join(lines)
