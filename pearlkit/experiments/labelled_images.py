"""Any source of images as PEARL's experiments take it: with classes, and with a test set."""

import dataclasses

import numpy as np

from pearlkit.errors import UserError
from pearlkit.experiments.records import attribute_of, is_missing
from pearlkit.experiments.splits import split_rows
from pearlkit.io.images.channels import with_channels
from pearlkit.io.images.image_set import ImageSet, NoSuchSplit
from pearlkit.io.sources import open_images
from pearlkit.terminal import note

_MOST_NUMBERS = 100  # An attribute with more distinct numbers is a quantity.


def train_and_test(source: str, label: str, size: int, held_out: float) -> list[ImageSet]:
    """Without a labelled test split, a share is held out: the same images for every seed."""
    train = _labelled(open_images(source, "train", size or None), label)
    train = with_channels(train, train.shape[2])
    try:
        test = open_images(source, "test", size or None)
    except NoSuchSplit:
        test = None
    if test is None or (label not in test.attributes and not test.attributes):
        note(f"{source} has no labelled test split, so {held_out:.0%} of its images are held out.")
        return [train.take(np.sort(rows)) for rows in split_rows(len(train), [held_out], seed=0)]
    if test.shape[:2] != train.shape[:2]:
        raise UserError(
            f"The training and the test images of {source} differ in size. Add "
            "--config.image_size=N."
        )
    return [train, _labelled(with_channels(test, train.shape[2]), label)]


def _labelled(images: ImageSet, label: str) -> ImageSet:
    """With that attribute as its only one, and without the images that lack it."""
    try:
        values = attribute_of(images.attributes, label, images.name)
    except UserError as error:
        raise UserError(f"{error} The config's `label` names the images' classes.") from error
    known = np.flatnonzero(~is_missing(values))
    labels = values[known]
    if labels.dtype.kind in "bf":  # As whole numbers, so that 1 is spelled alike in every split.
        labels = labels.astype(np.int64) if np.all(labels % 1 == 0) else labels
    many = label != "label" and labels.dtype.kind != "U" and len(np.unique(labels)) > _MOST_NUMBERS
    if many or labels.dtype.kind == "f":
        raise UserError(
            f"{label} is a quantity, and PEARL needs classes. Choose another `label`, or store "
            "this one in a few bands."
        )
    if len(known) < len(values):
        note(f"Left out {len(values) - len(known):,} images that have no {label}.")
    return dataclasses.replace(images.take(known), attributes={"label": labels})
