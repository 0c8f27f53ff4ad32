"""Synthetic embeddings from any tool, beside held-out real ones and shuffled coordinates."""

import numpy as np
from sklearn.decomposition import PCA

from pearlkit.errors import UserError
from pearlkit.evaluation.result import REAL, EmbeddingExhibits, Evaluation
from pearlkit.evaluation.vectors import Vectors, evaluate_vectors
from pearlkit.io.embeddings import EmbeddingSet

_SHOWN = 1500


def evaluate_embeddings(
    real: EmbeddingSet, made: EmbeddingSet, fresh: EmbeddingSet | None, rng: np.random.Generator
) -> Evaluation:
    sets = [each.finite() for each in (real, made, fresh) if each is not None]
    if len(widths := {each.width for each in sets}) > 1:
        raise UserError(
            f"The embeddings have the widths {sorted(widths)}. Use one encoder for all."
        )
    # On one scale whatever their own, so that the classifier's penalty means the same.
    some = sets[0].read(rng.permutation(len(sets[0]))[:_SHOWN]).astype(float)
    centre, spread = some.mean(0), 3 * np.sqrt(some.var(0).mean()) or 1

    def flat(x: np.ndarray) -> np.ndarray:
        return ((x - centre) / spread).clip(-1e6, 1e6).astype(np.float32)

    def exhibits(x: dict[str, np.ndarray], _: object) -> EmbeddingExhibits:
        axes = PCA(min(2, real.width), random_state=0).fit(flat(x[REAL]))
        return EmbeddingExhibits({n: axes.transform(flat(own[:_SHOWN])) for n, own in x.items()})

    vectors = [Vectors(len(each), each.read, each.labels) for each in sets]
    return evaluate_vectors(vectors, real.width, flat, exhibits, rng)
