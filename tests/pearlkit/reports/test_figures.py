import pytest

from pearlkit.reports.figures import figure


@pytest.mark.parametrize("ends", [(0.31, 0.34), (0.013, 0.3), (1e-9, 1)])
def test_a_logarithmic_axis_is_labelled_with_plain_numbers(ends, tmp_path):
    with figure(tmp_path / "a.png", 4, 3, "") as canvas:
        axes = canvas.subplots()
        axes.semilogy(ends)
    labels = [label.get_text() for label in axes.get_yticklabels(which="both")]
    low, high = axes.get_ylim()
    assert sum(low <= float(label.replace("−", "-")) <= high for label in labels if label) >= 3
