"""All that is measured of images, and how the budget is divided. It is safe to publish."""

import dataclasses
from typing import Any, NamedTuple

from pearl.images.frame import Axes, Centre, Clusters, Finish
from pearl.queries import Measurement


@dataclasses.dataclass(frozen=True)
class Shares:
    """How the budget is divided. Only their ratios matter. The edges may have none."""

    centre: float = 0.028
    radii: float = 0.007
    spectrum: float = 0.11
    edges: float = 0.07
    axes: float = 0.195
    kmeans: float = 0.17
    clusters: float = 0.42

    def of(self, budget: float) -> "Shares":
        """In the same ratios, and adding up to that share."""
        own = dataclasses.astuple(self)
        unit = budget / sum(own)
        return Shares(*(unit * share for share in own))


class ImageMeasurements(NamedTuple):
    """The frame, and the measurements in it that a generator is fitted to."""

    centre: Centre
    axes: Axes
    clusters: Clusters
    finish: Finish | None
    means: Measurement
    embedding: Measurement
    expose: bool = True  # Whether the feature map divides out an image's brightness.

    @property
    def measurements(self) -> list[Measurement]:
        return [self.means, self.embedding]

    @property
    def frame(self) -> dict[str, Any]:
        """The arrays from which the measurements' queries can be built again."""
        names = ("centre", "axes", "clusters", "finish", "expose")
        return {name: getattr(self, name) for name in names}
