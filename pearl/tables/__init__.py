"""The default synthesizer of tables: marginals that a critic chooses, and a mixture fitted to them.

The vocabulary, from the finest to the coarsest:

    cell     a category, a point mass or a narrow interval. One column's histogram counts these
    level    a few neighbouring cells. The mixture tells levels apart, and no more
    group    a few levels, as a marginal of several columns counts them

This package is internal.
"""
