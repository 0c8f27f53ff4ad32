"""Kernel tests, their power, and deep kernels that are blind to a sensitive attribute.

Symbols, as in Deka and Sutherland (2022), "Learning Privacy-Preserving Deep Kernels with Known
Demographics":

    n       samples from each distribution in the batch at hand
    m       samples from each distribution in the test whose power is estimated
    N       rows of a pooled batch
    gram    (N, N) kernel matrix of a pooled batch
    groups  (N,) integers: 0 for a row of X, 1 for a row of Y, -1 for a row of neither;
            a test takes each row's person under this name
    V_m     variance of the MMD² U-statistic on m samples from each distribution
    c_α     threshold that m · MMD² exceeds with probability α when the distributions agree

Every estimator is pure, and works under `jax.jit`, `jax.vmap` and `jax.grad`. Shapes are always
checked. Values are checked where they are concrete; under a transform, a NaN in gives a NaN out.
"""

from pkernel import erasure, hiding, monitor
from pkernel.adaptive import AdaptiveInfo, AdaptiveState, adaptive_penalty, init_adaptive_penalty
from pkernel.deep import DeepKernel, GaussianKernel
from pkernel.effects import Effect, SampleSize, effect_size, sample_size, witness
from pkernel.featurizers import ConvFeaturizer, MLPFeaturizer
from pkernel.fused import FusedResult, two_sample_test
from pkernel.independence import IndependenceResult, independence_test
from pkernel.kernels import (
    energy_kernel,
    gaussian_kernel,
    inverse_multiquadric_kernel,
    laplace_kernel,
    median_distance,
)
from pkernel.learned import LearnedResult, learned_test
from pkernel.mmd import mmd2_u, mmd2_unbiased
from pkernel.objectives import NonSaturating, Objective, PlainMMD, Published
from pkernel.penalty import PenaltyInfo, init_penalty, power_penalty
from pkernel.permutations import permutation_threshold
from pkernel.power import PowerEstimate, estimate_power
from pkernel.two_sample import TwoSampleResult, permutation_test
from pkernel.variance import (
    VarianceAverage,
    VarianceTerms,
    init_average,
    mmd2_variance,
    smooth_variance,
    variance_terms,
)

__all__ = [
    "AdaptiveInfo",
    "AdaptiveState",
    "ConvFeaturizer",
    "DeepKernel",
    "Effect",
    "FusedResult",
    "GaussianKernel",
    "IndependenceResult",
    "LearnedResult",
    "MLPFeaturizer",
    "NonSaturating",
    "Objective",
    "PenaltyInfo",
    "PlainMMD",
    "PowerEstimate",
    "Published",
    "SampleSize",
    "TwoSampleResult",
    "VarianceAverage",
    "VarianceTerms",
    "adaptive_penalty",
    "effect_size",
    "energy_kernel",
    "erasure",
    "estimate_power",
    "gaussian_kernel",
    "hiding",
    "independence_test",
    "init_adaptive_penalty",
    "init_average",
    "init_penalty",
    "inverse_multiquadric_kernel",
    "laplace_kernel",
    "learned_test",
    "median_distance",
    "mmd2_u",
    "mmd2_unbiased",
    "mmd2_variance",
    "monitor",
    "permutation_test",
    "permutation_threshold",
    "power_penalty",
    "sample_size",
    "smooth_variance",
    "two_sample_test",
    "variance_terms",
    "witness",
]
