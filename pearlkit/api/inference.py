"""What `Synthesizer.infer` returns."""

import dataclasses

import pandas as pd

from pearlkit.inference.result import Inference
from pearlkit.reports.inference import inference_page, summary
from pearlkit.terminal import inert


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class InferenceReport(Inference):
    """It prints as the command's table, and shows as a page with a chart in a notebook."""

    def to_frame(self) -> pd.DataFrame:
        """The terms, by their names."""
        return pd.DataFrame(self.terms).set_index("name")

    def __repr__(self) -> str:
        return inert(summary(self.to_json()))

    def _repr_html_(self) -> str:
        return inference_page(self.to_json())._repr_html_()
