"""A regression's intervals, for the terminal and for pages. They are made from its JSON alone."""

import math
from typing import BinaryIO

from pearlkit.reports.figures import BLUE, GREY, figure, shortened
from pearlkit.reports.pages import Block, Grid, Page, Picture, Points
from pearlkit.reports.text import text_table
from pearlkit.store.formats import Document

_FAMILIES = {
    "linear": ("A linear regression", ""),
    "logit": ("A logistic regression", "Odds ratio"),
    "poisson": ("A Poisson regression", "Rate ratio"),
    "cox": ("A Cox regression", "Hazard ratio"),
}
_MEANING = "Each interval allows for the privacy noise, the fit's bias and sampling."
_UNSUPPORTED = {
    True: "A term is unsupported if too few people bear on it to show through the noise.",
    False: "A term is unsupported if it rests on relations that were not measured. Draw no "
    "conclusion from it. A new release with --analysis can answer it.",
}


def summary(found: Document) -> str:
    header, rows = _grid(found)
    table = text_table(header[0], {n: dict(zip(header[1:], own, strict=True)) for n, *own in rows})
    return "\n\n".join([_title(found), table, "\n".join(_remarks(found))])


def inference_page(found: Document) -> Page:
    return Page("What the release says of a regression", inference_blocks(found), publishable=True)


def inference_blocks(found: Document) -> list[Block]:
    terms = [own for own in found["terms"] if own["supported"] and own["name"] != "Intercept"]
    chart = [Picture.drawn("terms.png", "Each term's interval", _draw, terms)] if terms else []
    return [_title(found), *chart, _grid(found), Points(_remarks(found))]


def _title(found: Document) -> str:
    how = "was declared" if found["declared"] else "was not declared"
    return f"{_FAMILIES[found['family']][0]}, which {how}: {found['formula']}"


def _grid(found: Document) -> Grid:
    ratio = _FAMILIES[found["family"]][1]

    def row(term: Document) -> list[str]:
        if not term["supported"]:
            return [term["name"], "–", "unsupported", *["–"] * bool(ratio)]
        figures = [term[key] for key in ("estimate", "low", "high")]
        digits = 3 + min(max(-math.floor(math.log10(figures[2] - figures[1] + 1e-300)), 0), 9)
        ratios = "{} ({} to {})".format(*(f"{math.exp(min(f, 700)):.{digits}g}" for f in figures))
        cells = [term["name"], f"{figures[0]:.4g}", "{:.4g} to {:.4g}".format(*figures[1:])]
        return cells + ["" if term["name"] == "Intercept" else ratios] * bool(ratio)

    header = ["Term", "Estimate", "95% interval", *[ratio] * bool(ratio)]
    return Grid(header, list(map(row, found["terms"])))


def _remarks(found: Document) -> list[str]:
    is_partial = not all(term["supported"] for term in found["terms"])
    return [*found["remarks"], _MEANING, *[_UNSUPPORTED[found["declared"]]] * is_partial]


def _draw(file: BinaryIO, terms: list[Document]) -> None:
    """The terms have different units, so each is drawn on a scale of its own."""
    title = "Each term's interval against zero, on a scale of its own"
    with figure(file, 6.4, 0.8 + 0.24 * len(terms), title) as canvas:
        axes = canvas.subplots()
        for place, term in enumerate(terms):
            scale = max(abs(term["low"]), abs(term["high"]), 1e-300)
            colour = GREY if term["low"] <= 0 <= term["high"] else BLUE
            axes.plot([term["low"] / scale, term["high"] / scale], [place] * 2, color=colour, lw=2)
            axes.plot(term["estimate"] / scale, place, "o", color=colour, markersize=4)
        axes.axvline(0, color="black", lw=0.8)
        axes.set_yticks(range(len(terms)), [shortened(term["name"], 36) for term in terms])
        axes.set_xticks([-0.6, 0, 0.6], ["lowers the outcome", "0", "raises it"])
        axes.tick_params("x", length=0)
        axes.set(xlim=(-1.05, 1.05), ylim=(len(terms) - 0.5, -0.5))
