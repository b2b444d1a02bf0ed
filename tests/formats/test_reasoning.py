import pytest

from gtfsbench.formats.reasoning import is_reasoning_mark, opens_reasoning, split_reply, without_reasoning

HARMONY = ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>")
FAMILIES = [
    ("<think>\n", "\n</think>\n\n"),
    ("<THINKING>", "</THINKING>"),
    ('<think signature="x">', "</think>"),
    ("<seed:think>", "</seed:think>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>\n<|begin_of_solution|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<think>", "</think><response>"),
    ("Here is my thought process:\n", "\nHere is my response:\n"),
    ("Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n"),
    ("Thinking...\n", "\n...done thinking.\n\n"),
    HARMONY,
    (f"<|start|>assistant{HARMONY[0]}", HARMONY[1].replace("final", "final <|constrain|>json")),
    ("analysis", "assistantfinal"),
]
END_TOKENS = [
    *("<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|end|>", "<|return|>", "<|END_RESPONSE|>", "<|end_of_text|>"),
    *("</s>", "<eos>", "<end_of_turn>", "<turn|>", "<｜end▁of▁sentence｜>", "[|endofturn|]", "<seed:eos>", "[e~["),
]


@pytest.mark.parametrize(("opening", "closing"), FAMILIES)
def test_reasoning_is_set_apart_whether_it_is_whole_opened_by_the_prompt_or_cut_off(opening, closing):
    whole, unopened = (split_reply(f"{start}Perhaps a.{closing}b") for start in (opening, ""))
    cut_off = split_reply(f"{opening}The answer is a.")
    assert [parts.answer.strip() for parts in (whole, unopened, cut_off)] == ["b", "b", ""]
    assert "Perhaps a." in whole.reasoning
    assert [parts.unfinished for parts in (whole, unopened, cut_off)] == [False, False, True]
    assert (whole.opened_in_prompt, unopened.opened_in_prompt) == (False, True)


@pytest.mark.parametrize("token", END_TOKENS)
def test_an_end_token_ends_the_answer(token):
    parts = split_reply(f"Answer: 7{token}\nuser\nAnswer: 8")
    assert (parts.answer, parts.ended, parts.reasoning) == ("Answer: 7", True, "")


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("b<think>a", "b"),
        ("<think>a<reasoning>a</reasoning>a", ""),
        ("<|im_start|>assistant\nb<|im_end|>", "b"),
        ("<|channel|>final<|message|>b<|return|>", "b"),
        ("finalAnswer: 7", "Answer: 7"),
        ("It is <|begin_of_box|>b<|end_of_box|>.", "It is b."),
    ],
)
def test_other_places_for_marks(reply, answer):
    assert without_reasoning(reply) == answer


@pytest.mark.parametrize(
    "reply",
    [
        "analysis of trips gives 4",
        "Analysis: 4",
        "analysis.txt",
        "finally 4",
        "final answer: 4",
        "SELECT a <> b || '|>'",
    ],
)
def test_ordinary_text_is_left_alone(reply):
    assert split_reply(reply) == ("", reply, False, False, False)


def test_marks_in_prompts_and_among_special_tokens():
    assert opens_reasoning("<|im_start|>assistant\n<think>\n")
    assert not opens_reasoning("<|im_start|>assistant\n<think>\n\n</think>\n\n")
    tokens = ["[THINK]", "[/THINK]", "<|channel>", "<channel|>", "<|im_end|>", "<pad>"]
    assert list(filter(is_reasoning_mark, tokens)) == tokens[:4]
