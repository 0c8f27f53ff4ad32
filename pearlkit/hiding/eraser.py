"""A fitted encoder of general-purpose features: inputs → coordinates → `pkernel.erasure`'s flow."""

import dataclasses
import hashlib
from typing import Any, NamedTuple

import jax
import numpy as np

from pearlkit.hiding.coordinates import Coordinates
from pearlkit.hiding.inputs import TableInputs
from pearlkit.hiding.predictor import Beliefs, Predictor, Variables, log_beliefs
from pkernel import erasure

_CHUNK = 1024
_ALIKE = 64  # Inputs that agree to one part in this many are the same row, with the same noise.
_DIGITS = 2
FOLDS = 3


class Start(NamedTuple):
    """What the flow needs of some rows."""

    seeds: np.ndarray  # (n, 2) of each row's noise.
    points: np.ndarray
    expected: np.ndarray


@dataclasses.dataclass(frozen=True)
class Eraser:
    """A predictor of the groups, and a flow that moves each row by what it predicts.

    Attributes:
        classes: Of the target. With no target there is one.
        variables: Of each fold's predictor.
        signs: (comparisons, 3): a number for each side, with a mean of 0 over the training rows.
        secret: Keys the noise. Without it, whoever guessed a row could confirm the guess.
        codebook: (count, width). If there are any, a row's features are the nearest of these.
    """

    inputs: TableInputs
    classes: tuple[str, ...]
    variables: list[Variables]
    signs: np.ndarray
    coordinates: Coordinates
    secret: bytes
    flow: erasure.Flow
    codebook: np.ndarray

    @property
    def predictor(self) -> Predictor:
        return Predictor(len(self.classes), len(self.signs))

    @property
    def feature_names(self) -> list[str]:
        names = self.coordinates.names  # A column may be named as another's coordinate is.
        return [f"{name}.{i + 1}" if name in names[:i] else name for i, name in enumerate(names)]

    def transform(self, data: Any) -> np.ndarray:
        """(n, features) for a `Table`. A row's features depend on that row alone."""
        return self.features(self.start(self.inputs.encode(data)))

    def start(self, x: np.ndarray) -> Start:
        seeds = seeds_of(x, self.secret)
        beliefs = fold_beliefs(self.predictor, self.variables, x, seeds)
        points = self.coordinates.of(x, beliefs.target)
        return Start(seeds, points, expected_signs(beliefs, self.signs))

    def beliefs(self, x: np.ndarray) -> Beliefs:
        return fold_beliefs(self.predictor, self.variables, x, seeds_of(x, self.secret))

    def features(self, start: Start) -> np.ndarray:
        """In chunks of one shape, so that a row's result does not depend on the rows beside it."""
        chunks, size = [], len(start.points)
        for first in range(0, max(size, 1), _CHUNK):
            seeds, *rows = (
                np.resize(a[first : first + _CHUNK], (_CHUNK, a.shape[1])) for a in start
            )
            keys = jax.random.wrap_key_data(jax.numpy.asarray(seeds), impl="threefry2x32")
            chunks.append(self._coded(np.asarray(erasure.apply(keys, self.flow, *rows), float)))
        return np.concatenate(chunks)[:size].round(_DIGITS).astype(np.float32) + 0  # No −0.

    def _coded(self, features: np.ndarray) -> np.ndarray:
        if not len(self.codebook):
            return features
        nearness = features @ self.codebook.T - np.square(self.codebook).sum(1) / 2
        return self.codebook[nearness.argmax(1)]


def folds_of(seeds: np.ndarray) -> np.ndarray:
    return seeds[:, 0] % FOLDS


def fold_beliefs(
    predictor: Predictor, variables: list[Variables], x: np.ndarray, seeds: np.ndarray
) -> Beliefs:
    """Each row's, from the predictor that was trained without its fold.

    A predictor is too sure of its own training rows. A flow could then suit those or new rows, but
    not both, and users encode both.
    """
    folds = folds_of(seeds)
    parts = (log_beliefs(predictor, own, x[folds == i]) for i, own in enumerate(variables))
    places = np.argsort(np.argsort(folds, kind="stable"))
    return Beliefs(*(np.concatenate(each)[places] for each in zip(*parts, strict=True)))


def signs_of(sides: np.ndarray) -> np.ndarray:
    """For the sides −1, 0 and 1: no number outside the stratum, and a mean of 0 inside."""
    share = (sides == 1).sum(0) / (sides >= 0).sum(0)
    return np.column_stack([0 * share, -share, 1 - share]).astype(np.float32)


def expected_signs(beliefs: Beliefs, signs: np.ndarray) -> np.ndarray:
    return (np.exp(beliefs.sides) * signs).sum(-1)


def secret_of(x: np.ndarray, seed: int) -> bytes:
    """From the training rows, so that a run can be repeated, but only by someone who has them."""
    return hashlib.blake2b(
        np.ascontiguousarray(x).data, key=str(seed).encode(), digest_size=32
    ).digest()


def seeds_of(x: np.ndarray, secret: bytes) -> np.ndarray:
    rows = np.rint(x * _ALIKE).astype("<i2", order="C")
    digests = (hashlib.blake2b(row, key=secret, digest_size=8).digest() for row in rows)
    return np.frombuffer(b"".join(digests), "<u4").reshape(-1, 2)
