"""A regression formula, such as `died ~ age + C(ward)`. Its text is parsed, and is never run.

formulaic expands the operators into terms. It would also evaluate each factor as Python, so the
factors stay syntax trees here, and `factors.py` interprets the few forms that are allowed.
"""

import ast
import dataclasses
import math
import re
from collections.abc import Collection

from pearlkit.defaults import FAMILIES
from pearlkit.errors import UserError, listed, suggest

_LONGEST, _MOST_STARS = 2000, 16
_QUOTED = r"""`(?P<ticked>[^`]+)`|Q\(\s*(?P<mark>["'])(?P<called>.+?)(?P=mark)\s*\)"""
_KEPT = r"""(?P<kept>"[^"]*"|'[^']*'|%in%)"""
_BARE = r"(?<![\w.])(?P<bare>[^\W\d][\w.]*+)(?!\s*(?:\(|=[^=]))"
_PLACE = re.compile(r"\b_(\d+)_\b")
_EXAMPLE = "Write it like 'died ~ age + sex', or 'Surv(days, died) ~ age + sex'."


@dataclasses.dataclass(frozen=True)
class Formula:
    """In its expressions, `_3_` stands for `columns[3]`."""

    columns: tuple[str, ...]
    outcome: str
    terms: tuple[tuple[str, ...], ...]  # The factors of each. The intercept has none.
    family: str | None = None  # If it was given.

    @property
    def text(self) -> str:
        """It parses to an equal formula, but for the family and the order of the columns."""
        terms = [":".join(term) for term in self.terms if term]
        start = [] if () in self.terms and terms else [str(int(() in self.terms))]
        return self.spelled(f"{self.outcome} ~ {' + '.join([*start, *terms])}")

    @property
    def factors(self) -> list[str]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def is_survival(self) -> bool:
        return self.outcome.startswith("Surv(")

    def column_of(self, node: ast.expr) -> str | None:
        place = isinstance(node, ast.Name) and _PLACE.fullmatch(node.id)
        return self.columns[int(place[1])] if place else None

    def label(self, expression: str) -> str:
        """As results name it. A lone column has just its name."""
        return self.column_of(tree(expression)) or self.spelled(expression)

    def spelled(self, expression: str) -> str:
        def name(match: re.Match[str]) -> str:
            if match["kept"]:
                return match["kept"]
            own = self.columns[int(match[2])]
            return own if own.isidentifier() else f"Q({own!r})" if "`" in own else f"`{own}`"

        return re.sub(f"{_KEPT}|{_PLACE.pattern}", name, expression)

    def is_like(self, other: "Formula") -> bool:
        """Whether they have the same outcome and terms, in any order."""

        def parts(own: Formula) -> tuple[str, set[frozenset[str]]]:
            return own.spelled(own.outcome), {frozenset(map(own.spelled, t)) for t in own.terms}

        return parts(self) == parts(other)

    def check_columns(self, known: Collection[str]) -> None:
        for name in self.columns:
            if name not in known:
                hint = suggest(name, known) or f" There are {listed(known)}."
                raise UserError(
                    f"The formula has {name!r}, which is not a column.{hint} A name with spaces "
                    "or signs may need `backticks`, and a value needs 'quotes'."
                )


def parse(text: str, known: Collection[str] = (), family: str | None = None) -> Formula:
    """The text may start with its family, as in "poisson: visits ~ age".

    A `known` column needs no backticks, whatever signs its name has.

    >>> parse("pay ~ sex * hours-a-week", known=["hours-a-week"]).text
    'pay ~ sex + `hours-a-week` + sex:`hours-a-week`'
    """
    if start := re.match(rf"\s*({'|'.join(FAMILIES)})\s*:", text):
        if family not in (None, start[1]):
            raise UserError(f"The formula says {start[1]}, and the family says {family}. Keep one.")
        family, text = start[1], text[start.end() :]
    if family not in (None, *FAMILIES):
        raise UserError(f"There is no family {family!r}. Name one of {listed(FAMILIES)}.")
    plain, columns = _with_places(text, known)
    outcome, terms = _expanded(plain, text)
    used = {int(place) for each in (outcome, *sum(terms, ())) for place in _PLACE.findall(each)}
    formula = Formula(columns, outcome, terms, family)
    if len(used) < len(columns):  # Some were taken out again, by a minus sign.
        formula.check_columns(known or columns)
        return parse(formula.text, (), family)
    if family and formula.is_survival != (family == "cox"):
        raise UserError("The family cox goes with an outcome like Surv(days, died), and no other.")
    return formula


def tree(expression: str) -> ast.expr:
    return ast.parse(expression, mode="eval").body


def _factor(expression: str) -> str:
    """In one spelling, which stays one factor when it is read again: {a * b} is I(a * b)."""
    node = tree(expression)
    return ast.unparse(node) if isinstance(node, ast.Name | ast.Call) else f"I({ast.unparse(node)})"


def _with_places(text: str, known: Collection[str]) -> tuple[str, tuple[str, ...]]:
    """The text with a plain identifier for each column, and those columns."""
    if len(text) > _LONGEST:
        raise UserError(f"A formula may have at most {_LONGEST:,} characters.")
    odd = (name for name in known if re.search(r"[^\W\d]", name) and not name.isidentifier())
    names = "|".join(map(re.escape, sorted(odd, key=len, reverse=True))) or "(?!)"
    places: dict[str, int] = {}

    def place(match: re.Match[str]) -> str:
        name = match["ticked"] or match["called"] or match["odd"] or match["bare"]
        if not name or match["bare"] in ("True", "False"):
            return "**" if match[0] == "^" else match[0]
        return f"_{places.setdefault(name, len(places))}_"

    pattern = rf"{_QUOTED}|{_KEPT}|(?<![\w.])(?P<odd>{names})(?![\w.])|{_BARE}|\^"
    return re.sub(pattern, place, text), tuple(places)


def _expanded(plain: str, text: str) -> tuple[str, tuple[tuple[str, ...], ...]]:
    import formulaic  # Slow to import.

    outer = re.sub(r"\w\((?:[^()]|\([^()]*\))*\)", "", plain)  # Without what functions enclose.
    powers = [int(power[:3]) for power in re.findall(r"\*\*\s*(\d+)", outer)]
    if outer.count("*") > _MOST_STARS or math.prod(powers) > 4:
        raise UserError("That formula has too many interactions. Write out those that you need.")
    try:
        found = formulaic.Formula(plain)
        ((outcome,),) = (term.factors for term in found.lhs)  # type: ignore[attr-defined]
        terms = tuple(
            tuple(_factor(own.expr) for own in term.factors if own.expr != "1")
            for term in found.rhs  # type: ignore[attr-defined]
        )
        left = _factor(outcome.expr)
    except Exception as error:  # Its parser raises errors of many kinds.
        raise UserError(f"The formula {text!r} cannot be read. {_EXAMPLE}") from error
    if not terms or (left,) in terms:
        raise UserError(f"The formula {text!r} needs terms other than its outcome. {_EXAMPLE}")
    return left, terms
