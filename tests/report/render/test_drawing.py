import io

import pytest
from matplotlib.image import imread

from gtfsbench.report.render.charts import Bar, Chart
from gtfsbench.report.render.drawing import draw


@pytest.mark.parametrize("text", ["Outcomes other than correct: gtfs-queries/held-out", "WIDE WORDS " * 9, "W" * 90])
def test_no_text_runs_off_the_edge(text):
    bars = [Bar("A", "#0072b2", 0.5, "50.0% (30/60)")]
    chart = Chart(text, {text: bars}, [text, text], legend={text: "#0072b2"})
    pixels = imread(io.BytesIO(draw(chart, "png")))
    assert (pixels[:, -10:] == 1).all()
    assert (pixels[:, -200:] < 1).any()
