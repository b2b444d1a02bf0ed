import shutil
from collections import Counter

import pytest
from failures import answered, run_of, say
from scipy.stats import binomtest

from gtfsbench.annotation.annotator import Annotator
from gtfsbench.annotation.sample import draw_sample
from gtfsbench.annotation.workload import Workload
from gtfsbench.report.error_counts import count_errors
from gtfsbench.report.scores.result_summary import read_results
from gtfsbench.report.tables.errors import error_table
from gtfsbench.runs.folder import Run


def failures(**categories):
    return [answered(f"{name}{number}", category=name) for name, size in categories.items() for number in range(size)]


def drawn(runs, size, seed=0, author="first"):
    return draw_sample(Workload([Annotator(run, author) for run in runs]), size, seed)


def ids(items):
    return [item.result.id for item in items]


def counted(run):
    return count_errors(run, read_results(run))


@pytest.fixture
def run(tmp_path):
    return run_of(tmp_path / "run", *failures(easy=30, hard=10), answered("right", "Answer: 4"))


def test_a_sample_is_spread_in_proportion(run, tmp_path):
    other = run_of(tmp_path / "other", *failures(easy=10, hard=10), model="other")
    for seed in range(5):
        spread = Counter((item.annotator.run_name, item.result.category) for item in drawn([run, other], 12, seed))
        assert spread == {("run", "easy"): 6, ("run", "hard"): 2, ("other", "easy"): 2, ("other", "hard"): 2}


def test_every_annotator_gets_the_same_sample_and_a_larger_one_extends_it(run, tmp_path):
    sample = drawn([run], 8)
    say(*sample[0], grade="correct", reason="It is right.")
    say(sample[0].annotator, answered("right", "Answer: 4"), grade="wrong", reason="By luck.")
    copy = Run(shutil.copytree(run.path, tmp_path / "renamed"))
    assert ids(sample) == ids(drawn([copy], 8, author="second"))
    assert set(ids(sample)) < set(ids(drawn([run], 20)))
    assert ids(sample) != ids(drawn([run], 8, seed=1))
    assert len(drawn([run], 500)) == 40


def test_a_small_category_is_neither_favoured_nor_left_out(tmp_path):
    workload = Workload([Annotator(run_of(tmp_path, *failures(common=19, rare=1)), "first")])
    times = sum("rare0" in ids(draw_sample(workload, 5, seed)) for seed in range(120))
    assert binomtest(times, 120, 5 / 20).pvalue > 0.01


def test_the_table_of_a_sample_has_shares_and_intervals(run):
    sample = drawn([run], 10)
    outside = next(result for result in sample[0].annotator.results() if result.id not in ids(sample))
    say(sample[0].annotator, outside, category="logic")
    for place, item in enumerate(sample[:9]):
        say(*item, category="miscount" if place < 4 else "missed-row")
    assert "not finished" in error_table({"A": counted(run)}, {}).warnings[0]

    say(*sample[9], category="missed-row")
    assert counted(run).intervals["person"]["miscount"] == pytest.approx(
        tuple(binomtest(4, 10).proportion_ci(method="wilson"))
    )
    table = error_table({"A": counted(run)}, {})
    assert ("sample" in table.title, table.warnings) == (True, [])
    assert table.rows[1:] == [["miscount", "40.0%\n4/10\n16.8–68.7"], ["in the sample", "10"], ["all failures", "40"]]
    assert "A: labels not counted, since they are outside the sample: 1." in table.notes

    run_of(run.path, answered("later"))
    assert "changed since the sample was drawn" in error_table({"A": counted(run)}, {}).warnings[0]
    annotator = Annotator(run, "first")
    annotator.save(annotator.changed(result, category="logic") for result in annotator.results())
    assert (counted(run).sample, counted(run).errors) == (None, {"person": {"logic": 41}})


def test_identical_repeats_take_one_place_and_do_not_narrow_the_interval(tmp_path):
    run = run_of(tmp_path, *(answered(f"q{n}", repeat=repeat) for n in range(20) for repeat in (1, 2, 3)), repeats=3)
    sample = drawn([run], 10)
    assert len({item.result.question.id for item in sample}) == len(sample) == 10
    for place, item in enumerate(sample):
        say(*item, category="miscount" if place < 4 else "logic")
    errors = counted(run)
    assert errors.errors == {"person": {"logic": 18, "miscount": 12}}
    assert errors.intervals["person"]["miscount"] == pytest.approx((0.168, 0.687), abs=0.001)
