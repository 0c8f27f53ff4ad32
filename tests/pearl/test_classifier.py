import jax
import numpy as np

from pearl.classifier import chosen, margins


def test_each_class_gets_its_best_candidates_once_and_in_no_order():
    rng = np.random.default_rng(0)
    scores, labels = margins(rng.normal(size=(300, 3))), rng.integers(0, 3, 120)
    picks = np.asarray(jax.jit(chosen)(jax.random.key(0), scores, labels))
    scores = np.asarray(scores)
    for label in range(3):
        own = picks[labels == label]
        assert sorted(own) == sorted(np.argsort(-scores[:, label])[: len(own)])
        assert abs(np.corrcoef(np.arange(len(own)), scores[own, label])[0, 1]) < 0.5


def test_classes_that_are_never_ahead_get_candidates_of_their_own():
    logits = np.random.default_rng(0).normal(size=(200, 4)) - [0, 0, 9, 9]
    picks = chosen(jax.random.key(0), margins(logits), np.arange(120) % 4)
    assert len(set(picks.tolist())) == 120
