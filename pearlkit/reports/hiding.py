"""An encoder's audit, in words and as a page. Both are made from audit.json alone."""

import textwrap
from collections.abc import Mapping
from typing import Any, BinaryIO

from pearlkit.reports.figures import BLUE, GREY, ORANGE, figure
from pearlkit.reports.pages import Block, Grid, Page, Picture, Verdict
from pearlkit.reports.text import text_table
from pearlkit.terminal import inert

Audit = Mapping[str, Any]

_MOST_COLUMNS = 12  # In the table of what is kept.
_LITTLE = 0.4  # Of the inputs' variance.


def summary(audit: Audit) -> str:
    tables = (text_table(corner, rows) for corner, rows in _tables(audit).items())
    findings = (textwrap.fill(paragraph, 100) for paragraph in _findings(audit))
    return inert("\n\n".join([_scope(audit), *tables, *findings]))


def audit_page(audit: Audit, publishable: bool = False) -> Page:
    blocks: list[Block] = [_scope(audit)]
    for text in _findings(audit):
        warning = text.startswith("WARNING: ")
        blocks.append(Verdict("Warning:", text.partition(" ")[2], False) if warning else text)
    for corner, rows in _tables(audit).items():
        header = [corner, *next(iter(rows.values()))]
        blocks.append(Grid(header, [[name, *own.values()] for name, own in rows.items()]))
    description = "What is kept against the leak"
    blocks.append(Picture.drawn("trade_off.png", description, _draw_trade_off, audit))
    return Page("What the features keep and leak", blocks, publishable)


def _scope(audit: Audit) -> str:
    source = f" of {audit['data']}" if "data" in audit else ""
    return f"Audit on {audit['rows']:,} held-out rows{source}."


def _tables(audit: Audit) -> dict[str, dict[str, dict[str, str]]]:
    tables = {}
    if target := audit["target"]:
        tables[f"Predicting {target['name']}"] = {
            title: {"Accuracy": f"{own['accuracy']:.3f}", "AUC": f"{own['auc']:.3f}"}
            for title, own in (
                ("Column just dropped", target["inputs"]),
                ("Features", target["features"]),
            )
        }
    if kept := audit.get("kept"):
        least = sorted(kept["columns"].items(), key=lambda pair: pair[1])[:_MOST_COLUMNS]
        corner = "Column" if len(least) == len(kept["columns"]) else "Columns that lose most"
        tables[corner] = {name: {"Variance kept": f"{share:.0%}"} for name, share in least}
    leaks = {leak["group"]: _leak_row(leak) for leak in audit["leaks"]}
    return tables | {"Best attacker's AUC (0.5 is chance)": leaks}


def _leak_row(leak: Mapping[str, Any]) -> dict[str, str]:
    row = {
        "Rows": f"{leak['rows']:,}",
        "Just dropped": f"{leak['inputs']['auc']:.3f}",
        "Features (95% interval)": "{auc:.3f} ({low:.3f}–{high:.3f})".format(**leak["features"]),
        "By": leak["features"]["attacker"],
    }
    return row | ({"Certified": f"≤ {own['auc']:.3f}"} if (own := leak["certificate"]) else {})


def _findings(audit: Audit) -> list[str]:
    name, limit = (audit["target"] or {}).get("name"), audit["max_leak"]
    among = f" among rows with the same {name}" if audit["fairness"] == "equalised-odds" else ""
    if kept := audit.get("kept"):
        findings = [
            f"The features keep {kept['share']:.0%} of the input: that much of a column's "
            "variance, on average, can be recovered from them.",
            "These features have no certificate. The audit shows what its own attackers found"
            f"{among}, and a better attacker, or one with more rows, may find more. This is not "
            "differential privacy.",
        ]
    else:
        findings = [
            "With 95% confidence, no classifier that sees only a row's features can tell any of "
            f"these groups from the rest{among} with an AUC above {audit['certified_auc']:.3f}. "
            "Small groups have looser bounds. This is not differential privacy."
        ]
    findings += audit["limits"]
    if rejected := audit.get("rejected"):
        findings.append(
            f"A first encoder leaked {rejected['group']} with an AUC of {rejected['auc']:.3f}, and "
            "was discarded. This is a stricter one, audited on rows that had been reserved for it."
        )
    if audit["leak_found"]:
        findings.append(
            f"WARNING: an attacker clearly beats the limit of {limit:g} on held-out rows. Do not "
            "share these features as they are. Use more rows, or a lower --max-leak."
        )
    if name is None:
        if audit["kept"]["share"] < _LITTLE:
            findings.append(
                f"WARNING: within a leak of {limit:g}, the features lose most of the input. "
                "Consider a higher --max-leak, more --features, or a --target."
            )
    elif not audit["target_predictable"]:
        findings.append(
            f"WARNING: the other columns say almost nothing about {name}, hidden or not."
        )
    elif not audit["target_kept"]:
        other = "" if among else ", or --fairness equalised-odds"
        findings.append(
            f"WARNING: {name} cannot be kept without the leak. Within a leak of {limit:g}, the "
            f"features lose most of what predicts it. Consider a higher --max-leak{other}."
        )
    return findings


def _draw_trade_off(file: BinaryIO, audit: Audit) -> None:
    target = audit["target"]
    gain = "auc" if target else "kept"
    curve = sorted(audit["curve"], key=lambda point: (point["leak"], point[gain]))
    chosen = next(point for point in curve if point["chosen"])
    dropped = (
        max(leak["inputs"]["auc"] for leak in audit["leaks"]),
        target["inputs"]["auc"] if target else 1,
    )
    title = "What hiding costs" + (f"\n{audit['data']}" if "data" in audit else "")
    with figure(file, 5.8, 4, title) as canvas:
        axes = canvas.subplots()
        leaks, aucs = ([point[key] for point in curve] for key in ("leak", gain))
        axes.plot(leaks, aucs, ".-", color=BLUE, label="encoders: estimated, before the audit")
        axes.plot(chosen["leak"], chosen[gain], "o", color=ORANGE, markersize=9, label="chosen")
        axes.plot(*dropped, "s", color=GREY, label="column just dropped: audited")
        axes.axvline(audit["max_leak"], color=GREY, linestyle=":", label="--max-leak")
        axes.set_xlabel("Leak: best attacker's AUC on the worst-hidden group")
        axes.set_ylabel(
            f"AUC for {target['name']}" if target else "Share of the input that is kept"
        )
        axes.legend(loc="lower right")
