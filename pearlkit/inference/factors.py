"""The values of a formula's factors, for each row on its own.

Whatever takes several rows to know, such as levels, centres and knots, is a constant. Those are
learned once, from synthetic rows, and are then only looked up. A missing value is NaN.

Private rows pass through here. So only operations are used that round a row alike wherever it
stands in an array: arithmetic, and scipy's special functions, which take one number at a time.
"""

import ast
import dataclasses
import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy

from pearlkit.errors import UserError, listed, suggest
from pearlkit.inference.formula import Formula, tree
from pearlkit.table import Categorical, Numeric, Table, Values
from pearlkit.table.amounts import amounts_of
from pearlkit.table.infer.categories import OTHER
from pearlkit.table.parse import parse_text
from pearlkit.table.words import MISSING, loose_key

Constants = dict[str, list[Any]]  # By the expression that needs them.

_BLANKS = MISSING - {"?", "-", "."}  # R and pandas read those three as values.
_MOST_LEVELS = 60
_FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "I": np.positive,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "log": lambda x: scipy.special.xlogy(1, x),
    "log1p": lambda x: scipy.special.log1p(x),
}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ALLOWED = (
    "A formula may use columns, numbers, + - * / and whole powers inside I(…), comparisons, log, "
    "log1p, sqrt, abs, center, scale, bs(x, df=4), C(x) and C(x, Treatment('level'))."
)


class Levels(NamedTuple):
    names: list[str]  # The first is the reference.
    codes: np.ndarray  # −1 in a row that has none of them.


@dataclasses.dataclass(frozen=True)
class Factors:
    formula: Formula
    table: Table
    constants: Constants
    learns: bool = False  # Whether it adds to `constants`. It then may refuse a formula, too.
    unknown: frozenset[str] = frozenset()  # Columns of which any value may be named.

    def of(self, expression: str) -> Levels | np.ndarray:
        """Levels, or (n,) numbers, or (n, k) for a spline."""
        node = tree(expression)
        match node:
            case ast.Name() if not self._is_quantity(self._values(node)):
                return self._levels(node, None)
            case ast.Call(ast.Name("C" | "factor"), [column], []):
                return self._levels(column, None)
            case ast.Call(ast.Name("C"), [column, ast.Call(ast.Name("Treatment")) as how], []):
                return self._levels(column, str(self._argument(how, 0, "reference")))
            case ast.Call(ast.Name("bs"), [inner, *_]):
                return self._spline(node, self.numbers(inner), self._argument(node, 1, "df"))
        return self.numbers(node)

    def numbers(self, node: ast.expr) -> np.ndarray:
        with np.errstate(all="ignore"):
            found = np.broadcast_to(self._numbers(node), len(self.table))
        return np.where(np.isfinite(found), found, np.nan)

    def events(self, node: ast.expr) -> np.ndarray | None:
        """0 or 1 if it has two values, of which the later one is the event."""
        if self._is_unknown(node):
            return 0 * self.numbers(node)
        if isinstance(node, ast.Name) and not self._is_quantity(self._values(node)):
            names, codes = self._levels(node, None)
            found = np.array([*names, ""])[codes]
            known = found[codes >= 0]
        else:
            found = self.numbers(node)
            known = found[~np.isnan(found)]
        pair = self._constant(f"events of {self._text(node)}", lambda: _two_values(known))
        return np.select([found == each for each in pair], [0.0, 1.0], np.nan) if pair else None

    def _numbers(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number) if abs(number) < 1e300:
                return np.float64(number)
            case ast.Name():
                return self._quantities(node)
            case ast.UnaryOp(ast.USub(), inner):
                return -self._numbers(inner)
            case ast.BinOp(base, ast.Pow(), ast.Constant(int() as power)) if 1 <= power <= 5:
                return functools.reduce(operator.mul, [self._numbers(base)] * power)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._numbers(left), self._numbers(right))
            case ast.Compare(left, [test], [right]) if type(test) in _OPERATORS:
                return self._compared(left, test, right)
            case ast.Call(ast.Name(name) | ast.Attribute(_, name), [inner], []) if (
                name in _FUNCTIONS
            ):
                return _FUNCTIONS[name](self._numbers(inner))
            case ast.Call(ast.Name("center" | "scale" as name), [inner], []):
                own = self.numbers(inner)
                mean, spread = self._constant(self._text(node), lambda: _moments(own))
                return (own - mean) / (spread if name == "scale" else 1)
        raise UserError(f"{self._text(node)} is not understood. {_ALLOWED}")

    def _quantities(self, node: ast.expr) -> np.ndarray:
        values = self._values(node)
        if not self._is_quantity(values):
            example = f"I({self._text(node)} == {next(iter(values.column.categories))!r})"
            raise UserError(f"Column {values.name!r} holds no numbers. Compare it: {example}.")
        if isinstance(values.column, Numeric):
            return amounts_of(values)
        return np.array([*map(_number, values.column.categories), np.nan])[values.codes]

    def _compared(self, left: ast.expr, test: ast.cmpop, right: ast.expr) -> np.ndarray:
        compare = _OPERATORS[type(test)]
        if not (isinstance(right, ast.Constant) and isinstance(right.value, str | bool)):
            first, second = self._numbers(left), self._numbers(right)
            return np.where(np.isnan(first + second), np.nan, compare(first, second))
        values, cell = self._values(left), str(right.value)
        if values.name in self.unknown:
            return values.numbers
        column = values.column
        assert isinstance(column, Categorical | Numeric)
        wanted = parse_text([cell], column)
        if wanted.is_number[0]:  # Such as a date.
            return self._compared(left, test, ast.Constant(float(amounts_of(wanted)[0])))
        if wanted.codes[0] < 0 or not isinstance(test, ast.Eq | ast.NotEq):
            raise UserError(
                f"Column {values.name!r} can be compared by == or != with "
                f"{listed(column.categories) or 'numbers'}.{suggest(cell, column.categories)}"
            )
        blanks = (name for name in column.categories if loose_key(name) in _BLANKS)
        is_blank = values.holds(*blanks) & (loose_key(cell) not in _BLANKS)
        return np.where(is_blank, np.nan, compare(values.codes, wanted.codes[0]))

    def _levels(self, node: ast.expr, reference: str | None) -> Levels:
        values = self._values(node)
        names = self._constant(f"levels of {values.name}", lambda: _level_names(values))
        if reference is not None and values.name not in self.unknown:
            if reference not in names:
                raise UserError(
                    f"Column {values.name!r} has no level {reference!r}. It has {listed(names)}."
                )
            names = [reference, *(name for name in names if name != reference)]
        places = {name: code for code, name in enumerate(names)}
        codes = np.array([*(places.get(name, -1) for name in values.column.categories), -1])
        found = codes[values.codes]
        for code, name in enumerate(names if isinstance(values.column, Numeric) else ()):
            found[values.numbers == _number(name)] = code
        return Levels(names, found)

    def _spline(self, node: ast.expr, x: np.ndarray, df: Any) -> np.ndarray:
        if not (isinstance(df, int) and 3 <= df <= 10):
            raise UserError(f"{self._text(node)} needs a df from 3 to 10.")
        if self._is_unknown(node):
            return x
        knots = self._constant(self._text(node), lambda: _knots(x, df))
        padded = [knots[0]] * 3 + knots + [knots[-1]] * 3
        basis = scipy.interpolate.BSpline(padded, np.eye(len(knots) + 2), 3)
        return basis(x.clip(knots[0], knots[-1]))[:, 1:]

    def _argument(self, call: ast.Call, place: int, name: str) -> Any:
        given = [*call.args[place:], *(own.value for own in call.keywords)]
        match given, {own.arg for own in call.keywords} <= {name}:
            case [ast.Constant(value)], True:
                return value
        raise UserError(f"{self._text(call)} needs its {name}, and nothing else. {_ALLOWED}")

    def _values(self, node: ast.expr) -> Values:
        if (name := self.formula.column_of(node)) is None:
            raise UserError(f"{self._text(node)} stands where a column must. {_ALLOWED}")
        if not isinstance(self.table[name].column, Categorical | Numeric):
            raise UserError(f"Column {name!r} is an identifier or free text. Leave it out.")
        return self.table[name]

    def _is_unknown(self, node: ast.expr) -> bool:
        names = (self.formula.column_of(own) for own in ast.walk(node) if isinstance(own, ast.Name))
        return not self.unknown.isdisjoint(names)

    def _is_quantity(self, values: Values) -> bool:
        """Codes such as 1 to 5 are numbers, as they are to R and pandas, whatever their schema."""
        names = [n for n in values.column.categories if loose_key(n) not in MISSING and n != OTHER]
        numbers = sum(not np.isnan(_number(name)) for name in names)
        return isinstance(values.column, Numeric) or numbers > len(names) / 2

    def _constant(self, key: str, learn: Callable[[], list[Any]]) -> list[Any]:
        if self.learns and key not in self.constants:
            self.constants[key] = learn()
        return self.constants[key]

    def _text(self, node: ast.expr) -> str:
        return self.formula.spelled(ast.unparse(node))


def _number(name: str) -> float:
    try:
        number = float(loose_key(name))  # True and false are 1 and 0.
    except ValueError:
        return np.nan
    return number if np.isfinite(number) else np.nan


def _level_names(values: Values) -> list[str]:
    """Those that occur, sorted as R and statsmodels sort them, but for a last (other)."""
    held = zip(values.column.categories, values.category_counts(), strict=True)
    names = [name for name, count in held if count and loose_key(name) not in _BLANKS]
    numbers = np.unique(values.numbers[values.is_number])[: _MOST_LEVELS + 1]
    names += [repr(number).removesuffix(".0") for number in numbers.tolist()]
    if not 2 <= len(names) <= _MOST_LEVELS:
        raise UserError(
            f"Column {values.name!r} needs from 2 to {_MOST_LEVELS} values to be a category. "
            "Leave it out, or compare it with one value."
        )
    return sorted(names, key=lambda n: (n == OTHER, np.nan_to_num(_number(n), nan=np.inf), n))


def _two_values(known: np.ndarray) -> list[Any]:
    """A synthetic column of 0s and 1s may have a stray 2."""
    values, counts = np.unique(known, return_counts=True)
    common = np.sort(np.argsort(counts)[-2:])
    is_binary = len(values) > 1 and counts[common].sum() - counts.max() >= 0.98 * (
        counts.sum() - counts.max()
    )
    return values[common].tolist() if is_binary else []


def _moments(x: np.ndarray) -> list[float]:
    known = _known(x)
    return _short([known.mean(), known.std() or 1], known.std())


def _knots(x: np.ndarray, df: int) -> list[float]:
    known = _known(x)
    knots = sorted({*_short(np.quantile(known, np.linspace(0, 1, df - 1)), known.std())})
    if len(knots) < 2:
        raise UserError("A spline needs a column that varies.")
    return knots


def _known(x: np.ndarray) -> np.ndarray:
    return x[~np.isnan(x)] if not np.isnan(x).all() else np.zeros(1)


def _short(numbers: Any, spread: float) -> list[float]:
    """With few enough digits to be quoted."""
    return np.round(numbers, 2 - int(np.floor(np.log10(spread or 1)))).tolist()
