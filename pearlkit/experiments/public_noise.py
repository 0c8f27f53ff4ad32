"""Measuring public data: with noise that repeats or, at ε = ∞, with none. Neither is private."""

import math

import jax

import pearl
from pearl.privacy.noise import NoNoise
from pearlkit.store.formats import Document
from pearlkit.synthesis.budget import Budget
from pearlkit.synthesis.measured import Measured
from pearlkit.synthesis.measuring import measure
from pearlkit.synthesis.private import PrivateData
from pearlkit.synthesis.recipes import Recipe, TableRecipe
from pearlkit.synthesis.statement import statement

# The curator needs a finite budget. At this one its thresholds and its allowances for noise vanish.
_VAST_EPSILON = 1e6


def budget_for(epsilon: float, delta: float) -> Budget:
    return Budget(_VAST_EPSILON if epsilon == math.inf else epsilon, delta)


def measure_public(
    data: PrivateData, recipe: Recipe | TableRecipe, epsilon: float, delta: float, seed: int
) -> tuple[Measured, Document]:
    """The measurements, and a statement that claims nothing for them."""
    budget, journal = budget_for(epsilon, delta), pearl.MemoryJournal()
    noise = NoNoise() if epsilon == math.inf else pearl.KeyedNoise(jax.random.key(seed))
    measured = measure(data, recipe, budget, journal, noise)
    if epsilon == math.inf:
        return measured, {"epsilon": None, "guarantee": "None. No noise was added."}
    return measured, statement(budget, recipe.neighbours, measured, journal.entries())


def epsilon_label(epsilon: float) -> str:
    """
    >>> epsilon_label(0.2), epsilon_label(math.inf)
    ('ε = 0.2', 'ε = ∞')
    """
    return "ε = ∞" if epsilon == math.inf else f"ε = {epsilon:g}"
