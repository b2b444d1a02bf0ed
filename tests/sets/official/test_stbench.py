import json
import re
from collections import Counter
from dataclasses import replace

import networkx
import pytest

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.models.baselines import Baseline
from gtfsbench.modes.mcq.mode import McqMode, grade_text
from gtfsbench.modes.prompts import read_prompts
from gtfsbench.sets.augment import augment
from gtfsbench.sets.official.fetch import origins
from gtfsbench.sets.official.stbench import read_stbench, training_texts
from gtfsbench.sets.official.stbench_tasks import TASKS


class Completer(Baseline):
    completes = True


@pytest.fixture(scope="module")
def whole(data):
    return read_stbench()


def only(whole, task):
    return replace(whole, questions=[question for question in whole.questions if question.category == task])


def official(data, path):
    return list(map(json.loads, (data / "stbench/datasets" / path).read_text(encoding="utf-8").splitlines()))


def prompt(question_set, question, **settings):
    request = McqMode(question_set, Completer("baseline:random"), **settings).request(question)
    assert request.completion
    return "".join(message.content for message in request.messages), request.max_tokens


def test_the_table_of_tasks_names_every_pinned_file():
    paths = {path for task in TASKS.values() for path in task.paths()}
    for task in TASKS.values():
        for extra in task.extras:
            paths |= {
                f"datasets/{extra}/{task.key}{end}.jsonl" for end in ({"sft": ("_train", "_valid")}.get(extra, [""]))
            }
    assert len(TASKS) == 18
    assert paths == {path for path in origins()["stbench"].pins if path.startswith("datasets/")}


def test_every_available_row_loads_and_the_rest_is_named(whole):
    assert len(whole.questions) == len({question.id for question in whole.questions}) == 45_678
    assert len(whole.notices) == 1
    assert "PCR, PI, URFR, PTRD, TTRA, TC, FP could not be downloaded" in whole.notices[0]
    assert {"TRRD", "TOD"} <= set(whole.caveats)


@pytest.mark.parametrize(
    ("task", "reply", "published"),
    [
        ("DD", "1", 0.1972),
        ("ARD", "1", 0.1938),
        ("TRRD", "1", 0.2014),
        ("DD", "2", 0.1182),
        ("TAD", "normal", 0.5),
        ("TI", "Yes", 0.5),
    ],
)
def test_constant_answers_score_the_published_figures(whole, task, reply, published):
    outcomes = Counter(grade_text(question, reply).outcome for question in only(whole, task).questions)
    assert set(outcomes) == {"correct", "wrong"}
    assert round(outcomes["correct"] / outcomes.total(), 4) == published


def test_floors(whole):
    majority = {"ARD": 0.2078, "PRRD": 0.3274, "TRRD": 0.2035, "TI": 0.5, "DD": 0.1972, "NAV": 0.261, "TAD": 0.5}
    majority |= {"RLJ": 0.3333, "RHD": 0.5, "TOD": 0.5556}
    assert {task: round(floor, 4) for task, floor in whole.floors.items() if task != "TP"} == majority
    assert round(whole.floors["TP"], 1) == 113.5


def test_repeating_the_last_point_is_168_metres_off(whole):
    def last(question):
        return question.question[question.question.rindex("(") :].partition("]")[0]

    errors = [grade_text(question, last(question)).figures["metres"] for question in only(whole, "TP").questions]
    assert round(sum(errors) / len(errors), 1) == 168.2


def test_the_shortcuts_that_the_caveats_name_are_real(whole):
    def by_shortest(question):
        lengths = {label: text.count(",") for label, text in question.options.items()}
        shortest = [label for label in lengths if lengths[label] == min(lengths.values())]
        return (question.answer in shortest) / len(shortest)

    regions = only(whole, "TRRD").questions
    assert f"{sum(map(by_shortest, regions)) / len(regions):.1%}" in whole.caveats["TRRD"]
    for question in only(whole, "TOD").questions:
        assert bool(re.search(r"points? \d+-\d+", question.question)) == (question.answer == "Yes")


def test_options_are_split_as_the_gold_spells_them(whole, data):
    rows = official(data, "basic/spatiotemporal_reasoning/trajectory_region_length2.jsonl")
    for question, row in zip(only(whole, "TRRD").questions, rows, strict=False):
        assert question.question + question.cue == row["Question"]
        assert f"{question.answer}): {question.options[question.answer]}" == row["Answer"]


def test_the_rows_of_nav_kept_from_variants_are_those_with_two_right_roads(whole):
    for question in only(whole, "NAV").questions[:1875]:
        roads = re.findall(r"Road (\d+): \(location (\d+), location (\d+), ([\d.]+)", question.question)
        start, goal = re.search(r"at location (\d+) .* to location (\d+)", question.question).groups()
        graph = networkx.MultiGraph()
        graph.add_weighted_edges_from((a, b, round(100 * float(length))) for _, a, b, length in roads)
        left = networkx.single_source_dijkstra_path_length(graph, goal)
        best = {
            f"road {number}"
            for number, a, b, length in roads
            if start in (a, b) and round(100 * float(length)) + left[b if a == start else a] == left[start]
        }
        assert question.options[question.answer] in best
        assert (len(best & set(question.options.values())) > 1) == bool(question.fixed_options)


def test_variants_are_made_only_where_they_are_sound(whole):
    cities = augment(only(whole, "ARD"), none=True, rotate=False)
    assert len(cities.questions) == 5000 + 5 * (5000 - 17)
    assert "(1): None of these (2): " in cities.questions[2].question
    for task in ("TRRD", "PRRD", "TOD"):
        assert not any(q.variant for q in augment(only(whole, task), none=True, rotate=True).questions)


def test_basic_and_two_shot_prompts_are_the_official_ones(whole, data):
    directions = only(whole, "DD")
    asked = official(data, "basic/accurate_calculation/direction_determination.jsonl")[0]["Question"]
    shown = "".join(
        f"{row['Question']}{row['Answer']}\n" for row in official(data, "icl/direction_determination.jsonl")
    )
    assert prompt(directions, directions.questions[0]) == (asked, 15)
    assert prompt(directions, directions.questions[0], shots=2) == (shown + asked, 15)
    assert prompt(whole, only(whole, "TP").questions[0])[1] == 50


def test_the_chain_of_thought_prompt_is_the_official_one(whole, data):
    regions = only(whole, "TRRD")
    asked = official(data, "basic/spatiotemporal_reasoning/trajectory_region_length2.jsonl")[0]["Question"]
    shown = "".join(f"{row['Question']}{row['Answer']}\n" for row in official(data, "cot/trajectory_region.jsonl"))
    cut = asked.partition(" with no other texts")[0] + "."
    assert prompt(regions, regions.questions[0], recipe="cot") == (shown + cut, 100)


def test_tasks_without_official_examples_say_what_they_get(whole):
    roads, model = only(whole, "NAV"), Baseline("baseline:random")
    assert McqMode(roads, model, shots=2).notices == ("The examples for NAV are other questions of the set itself.",)
    assert "asked without examples" in McqMode(roads, model, recipe="cot").notices[0]
    text, _ = prompt(roads, roads.questions[0], recipe="cot")
    assert text.startswith("Reason briefly")
    assert text.endswith("road 1. Reasoning: Let us go step by step.")
    assert "only 2 official" in McqMode(only(whole, "DD"), model, shots=3).notices[0]


def test_a_chat_model_is_told_to_continue(whole):
    system, user = McqMode(whole, Baseline("baseline:random")).request(whole.questions[0]).messages
    assert "unfinished text" in system.content
    assert user.content.endswith("Answer: Option (")


def test_training_texts(data):
    def joined(task):
        return "".join(training_texts(task, "valid")[0])

    assert len(training_texts("dd", "valid")) == 2000
    assert joined("DD").endswith("Option (2)Northeast")
    assert joined("TAD").endswith("This trajectory is normal")
    assert re.search(r"next point is \[[\d.]+, [\d.]+\]$", joined("TP"))
    assert re.search(r"are: \[[\d., ]+\]$", joined("FP"))
    with pytest.raises(InputError, match="no training file for NAV"):
        training_texts("NAV", "valid")


def test_programs_are_only_for_computable_tasks(data):
    with pytest.raises(InputError, match="No program can compute TI"):
        read_stbench("DD,TI", "ps")
    computable = read_stbench(None, "ps")
    assert {question.category for question in computable.questions} == {"PRRD", "TRRD", "DD", "NAV", "TP"}
    assert "Left out" in computable.notices[0]


def test_the_example_program_solves_its_own_question(cli, data):
    example = read_prompts("ps", "stbench")["paper"]["python"]
    program = f"question = {example['question']!r}\n{example['program']}"
    assert cli("exec", "--python", program, "--sandbox", "local", "--json").json["rows"] == [[2]]


def test_a_right_program_scores_on_dd(cli, data):
    program = """```python
import math, re
x1, y1, x2, y2 = [math.radians(float(n)) for n in re.findall(r"itude of ([0-9]+[.]?[0-9]*)", question)]
north = math.cos(y1) * math.sin(y2) - math.sin(y1) * math.cos(y2) * math.cos(x2 - x1)
result = round(math.degrees(math.atan2(math.sin(x2 - x1) * math.cos(y2), north)) / 45) % 8 + 1
```"""
    arguments = ("--set", "stbench/DD", "--limit", 16, "--sandbox", "local", "--json")
    done = cli("run", "--mode", "ps", "--model", f"baseline:constant={program}", *arguments)
    assert (done.json["correct"], done.json["total"]) == (16, 16)


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write rows as the files of a task, in a data folder that holds nothing else."""
    monkeypatch.setenv("GTFSBENCH_DATA", str(tmp_path))

    def write(task, *rows):
        for path in TASKS[task].paths():
            (tmp_path / "stbench" / path).parent.mkdir(parents=True, exist_ok=True)
            lines = (json.dumps({"Question": text, "Answer": answer}) for text, answer in rows)
            (tmp_path / "stbench" / path).write_text("\n".join(lines), encoding="utf-8")

    return write


REVIEW = '{\n "content": "Answer: the \\"options\\": (0): few",\n "options": "(0): Bars (1): Pets, Vets (2): Gyms'
REVIEW += ' (3): Parks (4): Shops"\n}'
MODES = "One of the following option: (1) car, (2) bike, (3) pedestrian. Which? Answer: It is generated by"
POINTS = " ".join(f"({number}) Point {number} (1.5, 2.5);" for number in range(1, 6))
MEETINGS = "From following options: (1) 6 times, (2) 5 times, (3) 0 times, (4) 2 times, (5) 4 times. Answer: Option ("


@pytest.mark.parametrize(
    ("task", "text", "gold", "reply"),
    [
        ("PCR", f"{REVIEW}\nAnswer: Option (", 1, "Pets, Vets"),
        ("URFR", f"{REVIEW} Answer: Option (", "0): Bars", "0)"),
        ("PI", "The same? Answer: The answer is '", "Yes", "yes'"),
        ("PTRD", f"{POINTS} Answer: The trajectory passes through Point ", "3", "3."),
        ("TTRA", MEETINGS, 3, "0 times"),
        ("TC", MODES, 2, " a bicycle"),
        ("FP", "Taxi inflows: [1.0, 2.0]\nAnswer: The inflows are: [", [1, 2, 3, 4, 5, 6], "1, 2, 3, 4, 5, 6]"),
    ],
)
def test_invented_rows_of_the_tasks_whose_files_were_not_seen(save, task, text, gold, reply):
    save(task, (text, gold))
    question_set = read_stbench(task)
    question = question_set.questions[0]
    assert question.question + question.cue == text
    assert grade_text(question, reply).outcome == "correct"
    assert (
        grade_text(question, McqMode(question_set, Completer("baseline:random")).right_reply(question)).outcome
        == "correct"
    )
    assert ["never tried" in notice for notice in question_set.notices] == [True]


@pytest.mark.parametrize(
    ("task", "sibling"),
    [
        ("TTRA", "sft/trajectory_trajectory_valid.jsonl"),
        ("FP", "sft/flow_prediction_valid.jsonl"),
        ("URFR", "cot/urban_region_function_recognition.jsonl"),
        ("TC", "cot/trajectory_classification.jsonl"),
        ("PI", "icl/point_identification.jsonl"),
    ],
)
def test_their_official_siblings_read_too(data, save, task, sibling):
    save(task, *((row["Question"], row["Answer"]) for row in official(data, sibling)))
    question_set = read_stbench(task)
    assert not any(question.fixed_options for question in question_set.questions)
    assert question_set.floors[task] > 0


def test_an_unforeseen_layout_is_read_by_number_with_a_notice(save):
    save("PCR", ("Options are 0 Bars / 1 Pets. Answer: Option (", 1))
    question_set = read_stbench("PCR")
    assert grade_text(question_set.questions[0], "1)").outcome == "correct"
    assert "only their numbers" in question_set.notices[-1]


def test_faults_are_named(save):
    with pytest.raises(GtfsbenchError, match="not on this machine"):
        read_stbench()
    with pytest.raises(InputError, match="no task 'XY'"):
        read_stbench("XY")
    save("TC", (MODES, 2), (MODES, 7))
    with pytest.raises(InputError, match=r"trajectory_classification.jsonl, line 2.*none of 1, 2, 3"):
        read_stbench()
