"""A dry run's forecast, for the terminal."""

from collections.abc import Mapping

from pearlkit.reports.text import text_table

_FORMS = {
    "count": ("A category's count", "±{:,.0f}"),
    "pair": ("A measured pair's", "±{:,.0f}"),
    "tvd": ("Rows misplaced in a pair", "{:.1%}"),
}


def summary(forecasts: Mapping[float, Mapping[str, float]], rows: int) -> str:
    table = {
        f"{epsilon:g}": {_FORMS[name][0]: _FORMS[name][1].format(x) for name, x in own.items()}
        for epsilon, own in forecasts.items()
    }
    return (
        f"A forecast for {rows:,} people with one row each. No data was read, and nothing spent."
        f"\n\n{text_table('epsilon', table)}\n\n"
        "Margins are of 95%. The last figure supposes typical columns, and may be off by half.\n"
        "Columns that the schema leaves out, and --unit, add to the errors."
    )
