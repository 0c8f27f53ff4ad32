"""The wall: the one object that holds the private rows and the budget.

Everything that a curator returns is, taken together, (ε, δ)-differentially private:

1. Each answer is μᵢ-GDP given the earlier ones, as its method argues, and Σμᵢ² ≤ μ² always.
   So together they are μ-GDP, which by the choice of μ is (ε, δ − threshold_delta)-DP.
2. The exception is a key that hardly anyone but the person in question holds. Such a key is shown
   with probability at most `threshold_delta` over all counts, which adds that much to δ.
"""

import collections
import copy
import functools
import math
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import numpy as np
from scipy import special

from pearl.marginals import Clipped, Marginal
from pearl.privacy import accounting, processes
from pearl.privacy.journal import Entry, Journal
from pearl.privacy.noise import ExactNoise, Noise, discrete_scale
from pearl.privacy.sums import GRID, Tally, clipped_sum, grid_sum
from pearl.queries import Measurement, Query
from pearl.sharding import own_devices

Neighbours = Literal["add-remove", "replace"]
_CHANGES = {"add-remove": 1, "replace": 2}  # Replacing a record is one removal and one addition.
_BOOKING = threading.RLock()  # One for all curators, since several may share a journal.
_ROUNDING = 1e-12  # Lets shares add up to 1 in floats. The accountant's margin pays for it.


class BudgetError(RuntimeError):
    """The query would cost more than is left."""


class JournalError(ValueError):
    """The journal is of a run that asked other queries."""


class Curator:
    """Answers queries about private records with noise, and refuses when the budget is spent.

    A query's `share` is its part of the whole budget μ², so shares add up to 1. A query that an
    earlier curator's journal already holds gets the stored answer, with no new cost or noise.

    Under `jax.distributed`, every process must ask the same queries, each with its own journal.
    Only the first reads its records and draws noise. The others get its answers.

    Args:
        batches: Starts a pass over the records, one for each person, in at least one batch, which
            may be empty. For sums a batch is a pytree of arrays, whose form must be public.
            Like a `view`, it must not raise because of a record.
        epsilon, delta: The whole budget.
        journal: Gets each answer before the caller does.
        threshold_delta: The part of `delta` set aside for `count_keys`.
        neighbours: Whether data sets differ by one person's presence, or by one person's record.
        noise: By default exact and unseeded.

    >>> from pearl import MemoryJournal, batches_of
    >>> rows = np.full((10_000, 1), 3.0)
    >>> curator = Curator(batches_of(rows), epsilon=1, delta=1e-6, journal=MemoryJournal())
    >>> clipped = curator.measure(Query("total", lambda row: row, bound=1.0), share=1.0)
    >>> round(clipped.total.item(), -3), round(clipped.sigma, 2)
    (10000.0, 4.22)
    """

    def __init__(
        self,
        batches: Callable[[], Iterable[Any]],
        *,
        epsilon: float,
        delta: float,
        journal: Journal,
        threshold_delta: float = 0.0,
        neighbours: Neighbours = "add-remove",
        noise: Noise | None = None,
    ) -> None:
        accounting.check_budget(epsilon, delta)
        if not 0 <= threshold_delta < delta:
            raise ValueError(f"threshold_delta must be in [0, delta), not {threshold_delta}.")
        if neighbours not in _CHANGES:
            raise ValueError(f"neighbours must be one of {list(_CHANGES)}, not {neighbours!r}.")
        self._batches, self._tally, self._journal = batches, Tally(batches), journal
        self._mu = accounting.gaussian_mu(epsilon, float(delta) - float(threshold_delta))
        self._threshold_delta = float(threshold_delta)
        self._neighbours, self._changes = neighbours, _CHANGES[neighbours]
        self._records = 1  # The most that one person has. `_changes` counts them in.
        self._noise = ExactNoise() if noise is None else noise
        self._asked: set[str] = set()
        self._prefix, self._part = "", 1.0
        self._check_room("The journal", mu=0.0, delta=0.0)

    @property
    def left(self) -> float:
        """The share that this curator's queries have not used. A resumed run sees the same."""
        asked = (entry.mu for entry in self._entries() if entry.name in self._asked)
        return max(1 - (accounting.compose(asked) / self._cost(1)) ** 2, 0.0)

    @property
    def delta_left(self) -> float:
        """The part of `threshold_delta` that this curator's queries have not used."""
        asked = (entry.delta for entry in self._journal.entries() if entry.name in self._asked)
        return max(self._threshold_delta - math.fsum(asked), 0.0)

    def has_passed(self, name: str) -> bool:
        """Whether a resumed journal goes on to other queries, and never asks this one.

        Args:
            name: The query's.
        """
        ahead = {entry.name for entry in self._journal.entries()} - self._asked
        return bool(ahead) and self._prefix + name not in ahead

    def sigma(self, share: float) -> float:
        """The noise that this share would put on a count.

        Args:
            share: A part of the whole budget, in (0, 1].
        """
        return self._changes / self._cost(share)

    def view(self, rewrite: Callable[[Any], Any], keep: bool = False, most: int = 1) -> "Curator":
        """This curator, with its budget and journal, over batches that `rewrite` has changed.

        `rewrite` is trusted. It must turn each record, on its own, into at most `most` records,
        and never raise because of one: an error is an answer that no one has booked. Every
        sensitivity grows by that factor. All of a person's rows may count as one record, as long as
        only such views of them are asked.

        Args:
            rewrite: From a batch to a batch.
            keep: Whether the rewritten batches stay in memory.
            most: The most records that it makes of one.
        """
        if not (isinstance(most, int) and most >= 1):
            raise ValueError(f"most must be a whole number of 1 or more, not {most!r}.")
        view = copy.copy(self)
        kept = functools.cache(lambda: list(map(rewrite, self._batches())))
        view._batches = kept if keep else lambda: map(rewrite, self._batches())
        view._records, view._changes = most * self._records, most * self._changes
        view._tally = Tally(view._batches)
        return view

    def part(self, prefix: str, share: float) -> "Curator":
        """This curator, for a task that takes `share` of its budget as its own whole.

        It only renames queries and scales their shares. All are still booked against one limit.

        Args:
            prefix: Put before the names of the part's queries. No other part's may start with it.
            share: In (0, 1].
        """
        self._cost(share)
        part = copy.copy(self)
        part._prefix, part._part = self._prefix + prefix, self._part * share
        return part

    def measure(self, query: Query | Marginal | Clipped, share: float) -> Measurement:
        """The query's sum over all records, each clipped to the query's bound, plus noise.

        A record moves the integer sum by at most GRID, and `discrete_scale` makes that cost μ.

        Args:
            query: A `Query`, or a `Marginal` if the batches are (n, d) integer codes. For
                a `Clipped` one, each batch is such codes and their rows' people, as numbers from 0
                up. A record is then a person, all of whose rows must be in one batch.
            share: Its part of the whole budget, in (0, 1].
        """
        mu, step = self._cost(share), _step(query)
        scale = discrete_scale(self._changes * GRID, mu)

        def answer() -> tuple[np.ndarray, tuple[str, ...]]:
            if isinstance(query, Marginal):
                total = GRID * self._tally([query])[0]
            elif isinstance(query, Clipped):
                total = clipped_sum(query, self._batches())
            else:
                total = grid_sum(query, self._batches())
            return self._noised(query.name, total, scale) * step, ()

        entry = self._book(query.name, "sum", mu, 0.0, query.bound, answer)
        if isinstance(query, Marginal) and entry.values.shape != query.shape:
            raise JournalError(f"The journal has another marginal as {query.name!r}.")
        return Measurement(query, entry.values.copy(), scale * step)

    def count_keys(self, name: str, share: float, delta: float) -> dict[str, float]:
        """Noised counts of the keys that many records hold. Each batch is a vector of keys.

        A key that is held once is never shown. Among the keys that others hold at least twice,
        this is a sum of one-hot vectors. A person's k records can raise up to k further keys, each
        to a count of at most k + 1, and each passes the threshold with probability under
        `delta` / k: a discrete Gaussian's tail is below the continuous one's from one step earlier
        (Canonne, Kamath and Steinke 2020).

        Args:
            name: Its entry in the journal.
            share: Its part of the whole budget, in (0, 1].
            delta: What its threshold spends of `threshold_delta`, between 0 and 0.5.
        """
        if not 0 < delta < 0.5:
            raise ValueError(f"A threshold's delta must be between 0 and 0.5, not {delta}.")
        mu, delta = self._cost(share), float(delta)
        scale = discrete_scale(self._changes * GRID, mu)
        tail = math.ceil(-special.ndtri(delta / self._records) * scale)
        threshold = (self._records + 1) * GRID + tail + 2

        def answer() -> tuple[np.ndarray, tuple[str, ...]]:
            counts = collections.Counter(key for batch in self._batches() for key in _keys(batch))
            # Sorted, as the order in which keys first appear is private too.
            keys = sorted(key for key, count in counts.items() if count > 1)
            exact = np.array([counts[key] * GRID for key in keys], np.int64)
            noised = self._noised(name, exact, scale)
            shown = np.flatnonzero(noised >= threshold)
            return noised[shown] / GRID, tuple(keys[i] for i in shown)

        entry = self._book(name, "keys", mu, delta, 1.0, answer)
        return dict(zip(entry.keys, entry.values.tolist(), strict=True))

    def count_distinct(self, name: str, share: float) -> float:
        """The number of different keys, plus noise. Each batch is a vector of keys.

        A record either brings a new key or does not, so it moves that number by at most 1. No key
        is shown, so no threshold is needed.

        Args:
            name: Its entry in the journal.
            share: Its part of the whole budget, in (0, 1].
        """
        mu = self._cost(share)
        scale = discrete_scale(self._changes * GRID, mu)

        def answer() -> tuple[np.ndarray, tuple[str, ...]]:
            keys = {key for batch in self._batches() for key in _keys(batch)}
            exact = np.array([len(keys) * GRID], np.int64)
            return self._noised(name, exact, scale) / GRID, ()

        return float(self._book(name, "sum", mu, 0.0, 1.0, answer).values[0])

    def choose(
        self, name: str, candidates: Sequence[tuple[Query, np.ndarray]], share: float
    ) -> int:
        """The index of a (query, guess) pair, most likely one whose sum is far from the guess.

        This is the exponential mechanism. A score is the Euclidean distance in steps of the query's
        grid, rounded down. By the triangle inequality a record moves it by at most GRID.

        Args:
            name: Its entry in the journal.
            candidates: Queries, each with a (num_cells, d) guess of its sum.
            share: Its part of the whole budget, in (0, 1].
        """
        if not candidates:
            raise ValueError("There are no candidates to choose from.")
        guesses = [np.rint(np.asarray(guess, float) / _step(query)) for query, guess in candidates]
        if not all(np.linalg.norm(guess) < 2.0**60 for guess in guesses):
            raise ValueError("A guess holds a NaN, an infinity or an impossibly large number.")

        def score(query: Query, guess: np.ndarray) -> int:
            total = grid_sum(query, self._batches())
            errors = total - guess.astype(np.int64).reshape(total.shape)
            return math.isqrt(sum(error * error for error in errors.ravel().tolist()))

        queries = [query for query, _ in candidates]
        return self._choose(name, lambda: list(map(score, queries, guesses)), share)

    def choose_marginal(
        self,
        name: str,
        candidates: Sequence[tuple[Marginal, np.ndarray, float]],
        tolerance: float,
        share: float,
        scatter: float = 0.0,
    ) -> int:
        """The index of a (marginal, guess, weight), most likely one that its guess fits worst.

        A score is weight × Σ max(|count − guess| − tolerance, 0) over the counts: the error that
        would show through noise of about that size. A record moves one count by 1, and so the sum
        by at most 1. All of it is in integers, with a weight of at most GRID steps.

        Args:
            name: Its entry in the journal.
            candidates: Marginals, each with a guess of its shape and a weight in (0, 1].
            tolerance: The error in a count that is overlooked, in rows.
            share: Its part of the whole budget, in (0, 1].
            scatter: Widens each count's tolerance to √(tolerance² + scatter² × |guess|), since a
                count differs from the best guess by about its root. No record moves a tolerance.
        """
        if not candidates:
            raise ValueError("There are no candidates to choose from.")
        if not (0 <= tolerance < 2**36 and 0 <= scatter < 2**16):
            raise ValueError(
                f"tolerance and scatter must be counts of 0 or more, not {tolerance}, {scatter}."
            )
        for marginal, guess, weight in candidates:
            if not (guess.shape == marginal.shape and abs(guess).sum() < 2**36 and 0 < weight <= 1):
                raise ValueError(
                    f"{marginal.name!r} needs a finite guess of its shape, and a weight in (0, 1]."
                )

        def score(counts: np.ndarray, guess: np.ndarray, weight: float) -> int:
            overlooked = np.rint(np.sqrt(tolerance**2 + scatter**2 * abs(guess))).astype(np.int64)
            errors = abs(counts - np.rint(guess).astype(np.int64)) - overlooked
            return int(weight * GRID) * int(errors[errors > 0].sum())

        marginals, guesses, weights = zip(*candidates, strict=True)
        return self._choose(
            name, lambda: list(map(score, self._tally(marginals), guesses, weights)), share
        )

    def count_exceptions(self, name: str, marginal: Marginal, share: float) -> float:
        """The records that keep a pair's first column from determining its second, plus noise.

        They are those outside the largest count of each row of the marginal. A record raises one
        row's sum by 1 and its largest count by 0 or 1, so it moves their number by at most 1.

        Args:
            name: Its entry in the journal.
            marginal: Of two columns.
            share: Its part of the whole budget, in (0, 1].
        """
        _check_pairs([marginal])
        mu = self._cost(share)
        scale = discrete_scale(self._changes * GRID, mu)

        def answer() -> tuple[np.ndarray, tuple[str, ...]]:
            exact = np.array([_exceptions(self._tally([marginal])[0]) * GRID], np.int64)
            return self._noised(name, exact, scale) / GRID, ()

        return float(self._book(name, "sum", mu, 0.0, 1.0, answer).values[0])

    def choose_dependency(
        self, name: str, candidates: Sequence[tuple[Marginal, float]], share: float
    ) -> int:
        """The index of a (marginal, allowance), most likely one with far fewer exceptions.

        A score is the allowance less the exact number that `count_exceptions` would noise.

        Args:
            name: Its entry in the journal.
            candidates: Marginals of two columns, each with a number of records.
            share: Its part of the whole budget, in (0, 1].
        """
        if not (candidates and all(abs(allowance) < 2**36 for _, allowance in candidates)):
            raise ValueError("There must be candidates, each with a finite allowance.")
        marginals, allowances = zip(*candidates, strict=True)
        _check_pairs(marginals)

        def score(counts: np.ndarray, allowance: float) -> int:
            return GRID * (round(allowance) - _exceptions(counts))

        return self._choose(
            name, lambda: list(map(score, self._tally(marginals), allowances)), share
        )

    def recall(self) -> list[Entry]:
        """The answers of a resumed journal that were not asked for again. They count as asked.

        This reads no record and costs nothing more. It serves a caller whose next queries would
        depend on a fit, which may round differently on another machine.
        """
        with _BOOKING:
            ahead = [entry for entry in self._entries() if entry.name not in self._asked]
            self._asked.update(entry.name for entry in ahead)
        return [entry._replace(name=entry.name.removeprefix(self._prefix)) for entry in ahead]

    def _entries(self) -> list[Entry]:
        return [entry for entry in self._journal.entries() if entry.name.startswith(self._prefix)]

    def _choose(self, name: str, scores: Callable[[], list[int]], share: float) -> int:
        """The exponential mechanism, for scores that a record moves by at most GRID either way."""
        mu = self._cost(share)
        scale = 2 * self._changes * GRID / accounting.exponential_epsilon(mu)

        def answer() -> tuple[np.ndarray, tuple[str, ...]]:
            return np.array([self._noise.choose(self._prefix + name, scores(), scale)]), ()

        return int(self._book(name, "choice", mu, 0.0, 1.0, answer).values[0])

    def _noised(self, name: str, exact: np.ndarray, scale: float) -> np.ndarray:
        return self._noise.add_gaussian(self._prefix + name, exact, scale)

    def _cost(self, share: float) -> float:
        if not 0 < share <= 1:
            raise ValueError(f"A share of the budget must be in (0, 1], not {share}.")
        return self._mu * math.sqrt(share * self._part)

    def _book(
        self,
        name: str,
        kind: Literal["sum", "keys", "choice"],
        mu: float,
        delta: float,
        bound: float,
        answer: Callable[[], tuple[np.ndarray, tuple[str, ...]]],
    ) -> Entry:
        """The only way to the rows: check the budget, answer, and record before returning."""
        name, sensitivity = self._prefix + name, self._changes * float(bound)
        terms = (name, kind, mu, delta, sensitivity, self._neighbours, self._noise.private)
        with _BOOKING:
            if name in self._asked:
                raise ValueError(f"{name!r} was already asked. Give each query a name of its own.")
            processes.check_in_step(self._journal)
            own = next((entry for entry in self._journal.entries() if entry.name == name), None)
            if own is None:
                self._check_room(f"Query {name!r}", mu, delta)
                if processes.is_first():
                    with own_devices():
                        own = Entry(*terms, *answer())
                    self._journal.record(own)
            entry = processes.from_first(own)
            if entry[: len(terms)] != terms:
                raise JournalError(f"The journal has another query or another cost as {name!r}.")
            if own is None:
                self._journal.record(entry)
            self._asked.add(name)
        return entry

    def _check_room(self, what: str, mu: float, delta: float) -> None:
        entries = self._journal.entries()
        if any(entry.neighbours != self._neighbours for entry in entries):
            raise ValueError(f"The journal's costs are not for {self._neighbours!r} neighbours.")
        if self._noise.private and not all(entry.private for entry in entries):
            raise ValueError("The journal holds answers with keyed noise, which protects no one.")
        total_mu = accounting.compose([mu, *(entry.mu for entry in entries)])
        total_delta = math.fsum([delta, *(entry.delta for entry in entries)])
        if not total_mu <= self._mu * (1 + _ROUNDING):
            raise BudgetError(f"{what} takes spending to {(total_mu / self._mu) ** 2:.1%} of μ².")
        if not total_delta <= self._threshold_delta * (1 + _ROUNDING):
            raise BudgetError(
                f"{what} takes the δ of thresholds to {total_delta:g}, and threshold_delta "
                f"sets aside {self._threshold_delta:g}."
            )


def _check_pairs(marginals: Iterable[Marginal]) -> None:
    if any(len(marginal.columns) != 2 for marginal in marginals):
        raise ValueError("A dependency is between two columns.")


def _exceptions(counts: np.ndarray) -> int:
    return int(counts.sum() - counts.max(axis=1).sum())


def _keys(batch: Any) -> Iterable[str]:
    if isinstance(batch, tuple | dict | str) or getattr(batch, "ndim", 1) != 1:
        raise ValueError("count_keys needs one key for each record. Use `view` to pick it out.")
    # Text, because 1 and 1.0 would be one key, whose spelling would be one record's.
    return map(str, batch.tolist() if hasattr(batch, "tolist") else batch)


def _step(query: Query | Marginal | Clipped) -> float:
    """One step of the query's grid."""
    if not 0 < query.bound < math.inf:
        raise ValueError(f"Query {query.name!r} needs a positive, finite bound, not {query.bound}.")
    return float(query.bound) / GRID
