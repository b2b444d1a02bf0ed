import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from gtfsbench.annotation.agreement import agreements, cohens_kappa


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abd")), min_size=1, max_size=40))
def test_kappa_is_that_of_scikit_learn(pairs):
    if len({category for pair in pairs for category in pair}) == 1:
        assert cohens_kappa(pairs) is None
    else:
        assert cohens_kappa(pairs) == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))


def test_only_shared_questions_count():
    (pair,) = agreements([{"y": "a", "x": "a"}, {"x": "b", "y": "b"}, {"y": "a"}, {"z": "a"}])
    assert (pair.first, pair.second, pair.total, pair.agreed, pair.kappa) == ("x", "y", 2, 2, 1.0)
