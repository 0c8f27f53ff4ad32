"""Private images, as a stream for the curator, which also learns their classes and channels."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import pearl
from pearlkit.errors import UserError
from pearlkit.io.images.channels import with_channels
from pearlkit.io.images.image_set import ImageSet
from pearlkit.synthesis.classes import PrivateLabels, composed
from pearlkit.synthesis.images.domain import ImageDomain
from pearlkit.terminal import note

_LONGEST_SIDE = 128
# Colour files less grey ones. At the share of the count of records, the noise is that count's too,
# so a folder of one kind that is large enough to be released is hardly ever taken for the other.
_CHANNELS, _CHANNELS_SHARE = pearl.Query("channels", lambda vote: vote, bound=1.0), 0.005


class ImageClasses(NamedTuple):
    """What follows once the classes are known. All but the curator is public."""

    curator: pearl.Curator  # Over `pearl.Record`s.
    domain: ImageDomain
    counts: np.ndarray  # Noised, one for each class.
    rows: float  # Noised: how many records belong to these classes.


@dataclasses.dataclass(frozen=True)
class PrivateImages:
    images: ImageSet
    declared: tuple[str, ...] = ()  # The labels, if they are public. Other images are left out.
    counts_channels: bool = False  # Whether the curator chooses those of a folder of image files.

    @property
    def largest_shape(self) -> tuple[int, int, int]:
        """That of the released images, if they turn out to be in colour. It is public."""
        height, width, channels = self.images.shape
        return height, width, 3 if self.counts_channels else channels

    @functools.cached_property
    def labels(self) -> PrivateLabels:
        labels = self.images.attributes.get("label")
        return PrivateLabels("images", len(self.images), labels, self.declared)

    @property
    def needs_threshold(self) -> bool:
        return self.labels.needs_threshold

    def batches(self) -> Iterator[np.ndarray]:
        return self.labels.batches(math.prod(self.largest_shape))

    def zeros(self, batch: np.ndarray) -> np.ndarray:
        """An (n, 1) code for each record, to count them."""
        return np.zeros((len(batch), 1), np.int8)

    def classes(
        self, curator: pearl.Curator, rows: float, share: float, delta: float
    ) -> ImageClasses:
        images = self._settled(curator)
        curator, names, counts, total = self.labels.classes(
            curator, lambda some: images.read(some) / np.float32(255), rows, share, delta
        )
        return ImageClasses(curator, ImageDomain(images.shape, names), counts, total)

    def _settled(self, curator: pearl.Curator) -> ImageSet:
        """The images, in colour if the noised count finds at least as many colour files as grey."""
        if not (self.counts_channels and self.images.files):
            return self.images
        votes = np.where(self.images.files.colour, np.float32(1), np.float32(-1))
        lead = curator.view(lambda rows: votes[rows, None]).measure(_CHANNELS, _CHANNELS_SHARE)
        colour = lead.total.item() >= 0
        kind = "colour" if colour else "grey"
        note(f"By a noised count of its files, the folder is read as {kind}. --channels sets this.")
        return with_channels(self.images, 3 if colour else 1)


def check_size(size: int | None) -> None:
    if size and not 2 <= size <= _LONGEST_SIDE:
        raise UserError(f"--size is {size}, but it must be from 2 to {_LONGEST_SIDE}.")


def private_images(source: str, images: ImageSet, labels: tuple[str, ...]) -> PrivateImages:
    declared = tuple(dict.fromkeys(map(composed, labels)))
    private = PrivateImages(images, declared, counts_channels=images.files is not None)
    height, width, _ = private.images.shape
    if min(height, width) < 2 or max(height, width) > _LONGEST_SIDE:
        raise UserError(
            f"The images in {source} are {width} × {height} pixels, and each side must be from 2 "
            f"to {_LONGEST_SIDE}. Add --size 64 to crop and resize them."
        )
    private.labels.check(source)
    return private
