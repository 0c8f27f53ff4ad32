"""Embeddings: their scale, and then the class means, axes and clusters of `pearl.images`.

    scale      the standard coordinates, which are learned first
    measuring  the order of the queries
    mixture    the generator, which follows in closed form

None of it is a stable interface.
"""
