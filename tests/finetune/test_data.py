import pytest

from gtfsbench.errors import InputError
from gtfsbench.execute.program import Program
from gtfsbench.finetune.data import overlap, set_training, stbench_training
from gtfsbench.grading.programs import find_program
from gtfsbench.models.open import open_model
from gtfsbench.sets.catalogue import open_set
from gtfsbench.sets.question import Question, QuestionSet

MODEL = open_model("baseline:random")
PROGRAM = Program(language="sql", text="SELECT count(*) FROM routes")
WITH_PROGRAM = Question(id="1", question="How many routes?", answer=4, reference=PROGRAM)
BARE = Question(id="2", question="How many stops?", answer=9)


def own_set(*questions):
    return QuestionSet(name="own", questions=questions, modes=("ps", "zs"))


def test_reference_programs_are_the_replies_and_the_rest_is_counted():
    data = set_training(own_set(WITH_PROGRAM, BARE), MODEL)
    (example,) = data.examples
    assert example.request.messages[-1].content == "How many routes?"
    assert find_program(example.reply).text == PROGRAM.text
    assert "Left out 1" in data.notices[0]
    with pytest.raises(InputError, match="nothing to train on"):
        set_training(own_set(BARE), MODEL)


def test_overlap_ignores_ids_case_and_spacing():
    data = set_training(own_set(WITH_PROGRAM), MODEL)
    assert overlap(data, own_set(Question(id="x", question="how  many ROUTES ?", answer=4), BARE)) == 1


def test_stbench_trains_on_its_own_file_which_holds_no_test_question(data):
    training = stbench_training("DD", "valid")
    assert len(training.examples) == 2000
    assert all(example.request.completion for example in training.examples)
    assert overlap(training, open_set("stbench/DD")) == 0
