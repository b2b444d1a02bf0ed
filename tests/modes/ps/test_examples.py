import re

import pytest

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.modes.ps.examples import nearest_examples, read_examples


@pytest.mark.parametrize("language", ["sql", "python"])
def test_every_example_has_an_answer_on_the_demo_feed(shared_talk, language):
    feed = load_feed()
    for example in read_examples(language):
        execution = shared_talk.sandbox.run(example.program, feed=feed, timeout=60)
        assert execution.status == "ok", (example, execution.error)
        assert execution.rows not in ([], [[None]]), example


def test_the_nearest_example_comes_last():
    pool = read_examples("sql")
    assert "fares_between" in nearest_examples(pool, "What do I pay for a ride to Hillcrest?", 3)[-1].program.text
    assert all(nearest_examples(pool, example.question, 3)[-1] == example for example in pool)


def test_the_raw_track_has_examples_on_published_tables_only():
    programs = [example.program.text for example in read_examples("sql", views=False)]
    assert len(programs) >= 10
    assert not re.search(r"FROM (runs|calls|departures|\w+\()", " ".join(programs))
