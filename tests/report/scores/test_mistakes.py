from reported import markdown, result, stored

from gtfsbench.grounding.findings import Finding
from gtfsbench.report.summary import Summary

WARNED = {"warnings": [Finding(kind="unused-date", message="The date is not used.")]}


def test_each_answer_is_right_wrong_with_or_without_a_warning_declined_or_missing(tmp_path):
    some = [
        result("a", "+"),
        result("b", "+", **WARNED),
        result("c", "-", **WARNED),
        result("d", "-"),
        result("e", "-"),
        result("f", "+", {"answerable": False}, declined=True),
        result("g", "?", declined=True),
        result("h", "?", **WARNED),
        result("i", "!"),
    ]
    text = markdown(stored(tmp_path, some, mode="ps"), details=True)
    assert (
        "| right | 25.0% | 2/8 |\n| wrong with warning | 12.5% | 1/8 |\n| wrong without warning | 25.0% | 2/8 |\n"
        "| declined | 25.0% | 2/8 |\n| no answer | 12.5% | 1/8 |\n"
        "| right with warning | 12.5% | 1/8 |\n| declined rightly | 12.5% | 1/8 |"
    ) in text


def test_a_run_from_before_warnings_were_stored_is_not_said_to_have_had_none(tmp_path):
    def trust(name, **info):
        info["fingerprints"] = {"feed": "f"}
        return Summary(stored(tmp_path / name, [result("a", "-")], info, mode="ps", recipe="assisted")).trust

    assert trust("old") is None
    assert trust("new", libraries={"python": "3.11"})["wrong_without_warning"] == 1


def test_a_trap_is_known_by_the_answer_that_it_leads_to(tmp_path):
    question = {"answer": 10.0, "tolerance": 0.1, "naive": {"holiday": 4.0, "past-midnight": 8.0}}
    answers = {"a": ("+", 10), "b": ("-", 4.05), "c": ("-", 4), "d": ("-", 3), "e": ("!", None)}
    some = [result(id, sign, question, answer=answer) for id, (sign, answer) in answers.items()]
    some.append(result("crash", "?", {"naive": {"loop": None}}))
    run = stored(tmp_path, some, mode="ps")
    counts = {name: tuple(trap.values()) for name, trap in Summary(run).traps.items()}
    assert counts == {"holiday": (4, 1, 2), "loop": (1, 0, 0), "past-midnight": (4, 1, 0)}
    assert "| holiday: right | 25.0% | 1/4 |\n| holiday: fell in | 50.0% | 2/4 |" in markdown(run, details=True)
