"""A table's cells as Arrow arrays: of the types that its source stored, or that its schema implies.

The schema and the stored type alone decide an array's type, so every block of rows has the same.
Where the stored type cannot hold a cell:

- A number beyond its range becomes the nearest within it, as every real one was.
- "(other)", or a word for a missing value, is null unless the type is text.
- A made-up identifier is its row's number, in 64 bits if the stored type is too narrow.
- Anything else can only have been declared. The schema then wins, and gives the type.
"""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from pearlkit.io.tables.stored import Form, StoredType
from pearlkit.io.tables.typed import from_arrow
from pearlkit.table.columns import SERIALS, TAGS, Categorical, Column, Identifier, Numeric
from pearlkit.table.dates import DAY, ISO_SECOND, has_year, read_dates, spell_dates
from pearlkit.table.durations import read_durations
from pearlkit.table.format import spell
from pearlkit.table.infer.categories import OTHER
from pearlkit.table.schema import Schema
from pearlkit.table.table import Values
from pearlkit.table.words import MISSING, loose_key, name_of, names_of
from pearlkit.table.zones import to_utc

_NARROW = 2**30  # Identifiers of 32 bits start below this, at a place that their tag gives.
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_TEXTS = [pa.string(), pa.large_string(), pa.string_view()]
_TEXTS += [pa.binary(), pa.large_binary(), pa.binary_view()]


def released_form(form: Form, orders: Sequence[pa.Array | None], schema: Schema) -> Form:
    """The form, with the schema's categories as its levels. No other level is in the result.

    Args:
        form: As the source has it.
        orders: For each column, its stored levels if their order means something. They are private.
        schema: What the curator released or the operator declared.
    """
    stored = (
        dataclasses.replace(own, levels=_levels(column, own, order))
        if own.codes and isinstance(column, Categorical)
        else own
        for own, order, column in zip(form.types, orders, schema.columns, strict=True)
    )
    return dataclasses.replace(form, types=tuple(stored))


def restore(values: Values, stored: StoredType, rows: int) -> pa.Array:
    """One column, with a null for each blank. `rows` is the most that the whole sample has."""
    column = values.column
    kind = value_type(column, stored.values, rows)
    if stored.codes and not isinstance(column, Numeric | Identifier):
        return _coded(values, stored, kind)
    if kind in _TEXTS:
        cells = spell(values)
        return pc.if_else(pc.equal(cells, ""), None, cells).cast(kind)
    categories = _from_names(column.categories, kind)
    named = categories.take(pa.array(values.codes, mask=values.codes < 0))
    if not (known := values.is_number).any():
        return named
    numbers = _from_numbers(np.where(known, values.numbers, 0), column, kind)
    places = np.arange(len(values)) + np.where(known, 0, len(values))
    return pa.concat_arrays([numbers, named]).take(places)


def value_type(column: Column, stored: pa.DataType | None, rows: int) -> pa.DataType:
    """The stored type if it can hold the column, and else the one that the schema implies."""
    if isinstance(column, Identifier):
        if stored is None or not _is_number(stored):
            return stored if stored in _TEXTS else pa.string()
        exact = 2 ** (np.finfo(_dtype(stored)).nmant + 1) if types.is_floating(stored) else np.inf
        most = min(_range(stored)[1], exact)
        fits = TAGS.stop * SERIALS <= most or (most >= 2**31 - 1 and rows < _NARROW)
        return stored if fits else pa.int64()
    for kind in filter(None, (stored, _implied_type(column))):
        if kind in _TEXTS or (_holds_numbers(kind, column) and _holds_names(kind, column)):
            return kind
    return pa.string()


def may_be_null(column: Column, kind: pa.DataType) -> bool:
    if not isinstance(column, Categorical | Numeric):
        return not isinstance(column, Identifier) or column.blank > 0
    return _from_names(column.categories, kind).null_count > 0


def _levels(column: Categorical, stored: StoredType, order: pa.Array | None) -> tuple[str, ...]:
    names = [name for name in column.values if name != OTHER]
    typed = _from_names(names, value_type(column, stored.values, 0))
    names = [names[i] for i in _sorting(typed)]
    # Only the published levels may have a say, since any other could be one person's.
    places = [] if order is None else _in_stored_order(names, order)
    # Levels that were collected from the rows are sorted. If a declared one were then put last for
    # want of a stored place, that would show that no row holds it.
    if places != list(filter(set(places).__contains__, names)):
        names = [*places, *filter(set(names).difference(places).__contains__, names)]
    return (*names, OTHER) if OTHER in column.values else tuple(names)


def _in_stored_order(names: list[str], order: pa.Array) -> list[str]:
    """Those that are stored. Text must match as it is, or one person's spelling could move one."""
    if order.type in _TEXTS:
        levels, named = order.to_pylist(), {name: name for name in names}
    else:
        levels = list(map(loose_key, names_of(order)))
        named = {loose_key(name_of(name)): name for name in names}
    return list(dict.fromkeys(named[level] for level in levels if level in named))


def _sorting(cells: pa.Array) -> list[int]:
    return pc.sort_indices(from_arrow(cells)).to_pylist()


def _coded(values: Values, stored: StoredType, kind: pa.DataType) -> pa.Array:
    def keys(names: Sequence[str]) -> pa.Array:
        """Two names may be one value, such as 1 and 01. Arrow compares only its commoner types."""
        typed = _from_names(names, kind)
        return typed.cast(pa.large_string()) if kind in _TEXTS else from_arrow(typed)

    distinct = pc.unique(keys(stored.levels).drop_null())
    firsts = pc.index_in(distinct, keys(stored.levels)).to_pylist()
    levels = _from_names([stored.levels[i] for i in firsts], kind)
    places = pc.index_in(keys(values.column.categories), distinct)
    codes = places.take(pa.array(values.codes, mask=values.codes < 0))
    codes = codes.cast(stored.codes) if len(levels) <= _range(stored.codes)[1] + 1 else codes
    return pa.DictionaryArray.from_arrays(codes, levels, ordered=stored.ordered)


def _implied_type(column: Column) -> pa.DataType:
    if isinstance(column, Categorical) and (names := column.values):
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
            return pa.int64()
        if all(name.lower() in ("true", "false") for name in names):
            return pa.bool_()
    if not isinstance(column, Numeric) or column.pattern != "#" or OTHER in column.words:
        return pa.string()
    if column.date and has_year(column.date):
        zone = re.search(r"(Z|UTC|[-+]\d\d(:?\d\d)?)$", column.date) and "UTC"
        return pa.date32() if column.step == DAY else pa.timestamp("us", zone)
    if column.date or column.duration:
        return pa.time64("us") if column.date else pa.duration("us")
    return pa.int64() if column.integer else pa.float64()


def _holds_numbers(kind: pa.DataType, column: Column) -> bool:
    if not isinstance(column, Numeric):
        return True
    if column.date and not has_year(column.date):
        return types.is_time(kind)
    if column.date:  # A number such as 20241231 is a date too.
        is_wide = _is_number(kind) and _range(kind)[1] > 1e8 and not types.is_float32(kind)
        return types.is_timestamp(kind) or types.is_date(kind) or is_wide
    if _is_number(kind) or types.is_boolean(kind):
        low, high = _range(kind)
        return column.min <= high and column.max >= low
    return types.is_duration(kind)


def _holds_names(kind: pa.DataType, column: Column) -> bool:
    try:
        _from_names(column.categories, kind)
    except (ValueError, pa.ArrowException):
        return False
    return True


def _from_names(names: Sequence[str], kind: pa.DataType) -> pa.Array:
    """Categories or words as values of that type. It raises ValueError if one is none."""
    if kind in _TEXTS:
        return pa.array([name or None for name in names], pa.string()).cast(kind)
    blank = np.array([name == OTHER or loose_key(name) in MISSING for name in names], bool)
    cells = pa.array([name_of(name.strip()) for name in names], pa.string())
    if types.is_temporal(kind):
        is_length = types.is_duration(kind)
        seconds = read_durations(cells) if is_length else read_dates(cells, ISO_SECOND)
        if np.isnan(seconds[~blank]).any():
            raise ValueError(f"Not all of these are of type {kind}.")
        times = _from_seconds(np.nan_to_num(seconds), kind, is_local=True)
        return pc.if_else(blank, None, times)
    return pc.if_else(blank, None, cells).cast(kind)


def _from_numbers(numbers: np.ndarray, column: Column, kind: pa.DataType) -> pa.Array:
    if isinstance(column, Identifier) and _range(kind)[1] < TAGS.stop * SERIALS:
        tags, serials = np.divmod(numbers, SERIALS)
        numbers = tags * (_NARROW // TAGS.stop) + serials
    if isinstance(column, Numeric) and column.date:
        seconds, is_local = numbers * column.step, column.step == DAY
        if getattr(kind, "tz", None) and column.zone:
            seconds = to_utc(seconds, column.zone)
        elif getattr(kind, "tz", None) and not is_local:  # From the spelling's clock to UTC.
            seconds = seconds + read_dates(spell_dates(np.zeros(1), column.date), ISO_SECOND)
        if types.is_temporal(kind):
            return _from_seconds(seconds, kind, is_local)
        numbers = np.asarray(spell_dates(seconds, "%Y%m%d").cast(pa.float64()))
    if types.is_duration(kind):
        return _from_seconds(numbers, kind, is_local=False)
    numbers = numbers.clip(*_range(kind)) + 0.0  # Turns −0 into 0.
    if types.is_decimal(kind):  # Through text, since a float's last digits are not the decimal's.
        digits = pa.array(np.round(numbers, min(kind.scale, 15))).cast(pa.string())
        return digits.cast(kind, safe=False)
    return pa.array((numbers if types.is_floating(kind) else numbers.round()).astype(_dtype(kind)))


def _from_seconds(seconds: np.ndarray, kind: pa.DataType, is_local: bool) -> pa.Array:
    """`is_local` says that they count on the clock of the type's zone, and not in UTC."""
    if types.is_date(kind):
        return pa.array((seconds // DAY).astype(np.int32)).view(pa.date32()).cast(kind)
    per_second = _PER_SECOND[kind.unit]
    most = 2**63 // per_second - DAY if per_second > 1 else 2**62
    whole, part = np.divmod(seconds % DAY if types.is_time(kind) else seconds.clip(-most, most), 1)
    ticks = whole.astype(np.int64) * per_second + (part.round(6) * per_second).round().astype(int)
    if is_local and getattr(kind, "tz", None):
        local = pa.array(ticks, pa.timestamp(kind.unit))
        return pc.assume_timezone(local, kind.tz, ambiguous="earliest", nonexistent="latest")
    return pa.array(ticks.astype(np.int32) if kind.bit_width == 32 else ticks).view(kind)


def _is_number(kind: pa.DataType) -> bool:
    return types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind)


def _range(kind: pa.DataType) -> tuple[float, float]:
    """The least and the greatest float that the type holds."""
    if types.is_boolean(kind):
        return 0, 1
    if types.is_decimal(kind):
        most = 10.0 ** (kind.precision - kind.scale) * (1 - 10.0 ** -min(kind.precision, 14))
        return -most, most
    if types.is_floating(kind):
        return -float(np.finfo(_dtype(kind)).max), float(np.finfo(_dtype(kind)).max)
    limits = np.iinfo(_dtype(kind))
    return float(limits.min), float(np.floor(np.nextafter(float(limits.max + 1), 0)))


def _dtype(kind: pa.DataType) -> np.dtype:
    return np.dtype(kind.to_pandas_dtype())
