import io
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread
from reported import curve

from gtfsbench.report.render.charts import Chart, Mark, charts_of
from gtfsbench.report.render.drawing import draw
from gtfsbench.report.report import Report


def test_the_curve_is_against_real_tokens_and_is_labelled_by_factor(tmp_path):
    charts = {chart.name: chart for chart in charts_of(Report(curve(tmp_path)))}
    by_budget, by_cost = charts["accuracy-by-budget"], charts["accuracy-by-cost"]
    assert [mark[:2] for mark in by_budget.series["small, zs"]] == [(3500, 0.625), (31_500, 0.375), (127_500, 0.125)]
    assert [mark.at for mark in by_cost.series["large, zs"]] == pytest.approx([0.04, 0.32, 1.28])
    assert by_cost.across == "EUR per question"
    texts = {text.text for text in ElementTree.fromstring(draw(by_budget, "svg")).iterfind(".//{*}text")}
    axes = {"Accuracy (%)", "Tokens in the feed", "3,500", "31,500", "127,500", *map(str, range(0, 101, 20))}
    assert texts == {"small, zs", "small, ps", "large, zs", "large, ps", *axes}


@pytest.mark.parametrize("text", ["a long name of a model at an endpoint, " * 3, "W" * 90])
def test_no_text_runs_off_the_edge(text):
    pixels = imread(io.BytesIO(draw(Chart("name", "", "bars", {text: [Mark(text, 0.5, (0.4, 0.6))]}), "png")))
    assert (pixels[:, -3:] == 1).all()
    assert (pixels[:, :3] == 1).all()
