"""Learning formulas and split dates, through the curator."""

import dataclasses
import functools
import itertools
from collections.abc import Collection, Iterator, Sequence

import numpy as np

import pearl
from pearl.tables.searching import may_search
from pearlkit.synthesis.tables import guesses
from pearlkit.synthesis.tables.votes import Poll, Vote, votes
from pearlkit.table import Schema, Table
from pearlkit.table.amounts import TableAmounts, agree
from pearlkit.table.formulas import parsed
from pearlkit.table.rules import Formula, Rule, SplitDate

_SIMPLER = 0.005  # The share of the rows by which a formula must beat a simpler one.
_EXCEPTIONS, _NEAR = 0.015, 0.2  # The votes against a formula, over those for it.


def sampled_amounts(table: Table, probability: float) -> TableAmounts:
    """Each row has a coin of its own."""
    if probability < 1:
        table = table.take(np.random.default_rng().random(len(table)) < probability)
    return TableAmounts(table)


def with_rules(schema: Schema, *rules: Rule) -> Schema:
    return dataclasses.replace(schema, rules=(*schema.rules, *rules))


def learn_formulas(
    curator: pearl.Curator, schema: Schema, rows: float, whole: Collection[str] = ()
) -> Schema:
    """The schema with the formulas and the split dates that hold. Each batch is a `Table`.

    No formula gives a column that is to stay `whole`.
    """

    def free(shown: list[guesses.Guess]) -> list[guesses.Guess]:
        return [guess for guess in shown if guess.formula.column not in whole]

    shown = guesses.date_parts(schema, guesses.dates_of(schema)) + guesses.arithmetic(schema)
    schema = _search(curator, schema, rows, "formula", free(shown))
    found = list(_split_dates(curator, schema, rows))
    schema = with_rules(schema, *found)
    new = [date for date in guesses.dates_of(schema) if SplitDate(date.columns) in found]  # type: ignore[arg-type]
    return _search(curator, schema, rows, "part of a date", free(guesses.date_parts(schema, new)))


def spoken_for(schema: Schema) -> set[str]:
    """The columns that no new formula may give: the target, and those of most rules."""
    given = (
        rule.columns[:1] if isinstance(rule, Formula) else rule.columns for rule in schema.rules
    )
    return {*itertools.chain(*given), *filter(None, [schema.target])}


def computed_from(schema: Schema, names: Collection[str]) -> set[str]:
    """Those columns, and all that their formulas read."""
    formulas = {rule.column: rule for rule in schema.rules if isinstance(rule, Formula)}
    inputs = {each for name in names if name in formulas for each in formulas[name].columns[1:]}
    return {*names, *(computed_from(schema, inputs) if inputs else ())}


def holds(formula: Formula, schema: Schema) -> Vote:
    """A zero or a blank agrees with many formulas, so it speaks for none."""
    column, compute = schema[formula.column], parsed(formula.text)

    def vote(amounts: TableAmounts) -> np.ndarray:
        own = amounts[formula.column]
        with np.errstate(all="ignore"):
            agrees = agree(own, compute(amounts), column)
        return votes(agrees & (own != 0), ~agrees & ~np.isnan(own))

    return vote


def _search(
    curator: pearl.Curator, schema: Schema, rows: float, what: str, shown: Sequence[guesses.Guess]
) -> Schema:
    """Until a choice is far from being confirmed. A near miss may have hidden an exact formula."""
    missed: set[str] = set()
    poll = Poll.of(curator, rows, [holds(each.formula, schema) for each in shown], sampled_amounts)
    bonus = [_SIMPLER * (4 - each.complexity) for each in shown]
    for i in itertools.count(1):
        taken = spoken_for(schema) | missed
        among = [
            k
            for k, (formula, _) in enumerate(shown)
            if formula.column not in taken
            and formula.column not in computed_from(schema, formula.columns[1:])
        ]
        if not (poll and among and poll.is_open(f"{what} {i}")):
            break
        index = poll.choose(f"{what} {i}", among, bonus)
        agreeing, against, sigma = poll.count(f"{what} {i}, votes", index)
        if agreeing < 15 * sigma or against > _NEAR * agreeing:
            break
        if against > _EXCEPTIONS * agreeing + 1.5 * sigma:
            missed.add(shown[index].formula.column)
        else:
            schema = with_rules(schema, shown[index].formula)
    return schema


def _split_dates(curator: pearl.Curator, schema: Schema, rows: float) -> Iterator[SplitDate]:
    for rule in guesses.split_dates(schema, spoken_for(schema)):
        name = f"date of {', '.join(rule.columns)}, votes"
        poll = Poll.of(curator, rows, [functools.partial(_is_date, rule)], sampled_amounts)
        if poll and may_search(curator, name):
            dates, others, sigma = poll.count(name, 0)
            if dates > rows / 2 and others < 0.002 * dates + 2.5 * sigma:
                yield rule


def _is_date(rule: SplitDate, amounts: TableAmounts) -> np.ndarray:
    """A row in which only some of the parts are blank speaks against it."""
    is_date = ~np.isnan(parsed(rule.text)(amounts))
    blank = np.all([np.isnan(amounts[name]) for name in rule.columns], axis=0)
    return votes(is_date, ~is_date & ~blank)
