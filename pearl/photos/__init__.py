"""The method for photographs, in which nothing stays in its place from one image to the next.

    network    a small convolutional network with random weights, whose activations are measured
    scenes     a figure on a ground, each a Gaussian texture with the measured spectrum
    clusters   each class in parts, if the budget can tell them apart
    measuring  the order of the queries
    generator  scenes that flow until their activations match, and that a classifier then sorts

An image here is (height, width, channels), at most 32 a side. None of it is a stable interface.
"""
