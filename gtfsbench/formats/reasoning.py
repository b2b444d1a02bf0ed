"""Separate a reply's answer from the reasoning and the special tokens that a model writes around it."""

import re
from functools import lru_cache
from typing import NamedTuple

# How each family of models opens and closes its reasoning. Some chat templates write the opening in the prompt.
_MARKS = (
    *(
        (rf"(?i:<(?:\w+:)?{tag}(?: [^<>]{{0,9999}})?>)", rf"(?i:</(?:\w+:)?{tag}>)")
        for tag in ("think(?:ing)?", "reasoning", "thought", "scratchpad")
    ),
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|channel>", r"<channel\|>"),  # Gemma
    (r"\A\s*Here(?: is|'s) my thought process:", "(?m:^|(?<=[.!?] ))Here(?: is|'s) my response:"),  # Granite
    (r"\A\s*Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
    (r"\A\s*Thinking\.\.\.\n", r"\.\.\.done thinking\."),  # Ollama's command line
    # gpt-oss, with its special tokens, and as it reads once a server has removed them.
    (r"<\|channel\|>(?:analysis|commentary)", r"<\|channel\|>final[^\n]{0,40}?<\|message\|>"),
    (r"\A\s*(?:assistant)?analysis(?=[^\s.,:;_-]|\s+[A-Z])", r"assistantfinal|\Afinal(?=[A-Z\d`*\\{\[(]|[a-z]\b)"),
)
_BLOCK = re.compile("|".join(rf"{opening}.*?(?:{closing}|(\Z))" for opening, closing in _MARKS), re.DOTALL)
_CLOSING = re.compile("|".join(closing for _, closing in _MARKS))
_LAST_OPENING = re.compile(rf"(?:{'|'.join(opening for opening, _ in _MARKS)})(?:thought)?\s*\Z")
_SPECIAL = r"<[|｜][\w▁ -]{1,40}[|｜]>|</s>|<(?:eos|(?:end|start)_of_turn|turn\||seed:eos)>|\[\|\w+\|\]|\[e~\["
_WRAPPING = re.compile(
    r"<\|(?:begin|end)_of_box\|>|<\|(?:START_RESPONSE|START_TEXT|begin_of_solution)\|>|<response>"
    r"|\A\s*(?:<\|(?:im_)?start\|>assistant|<\|start_header_id\|>assistant<\|end_header_id\|>|<\|assistant\|>|<s>)"
)
_END = re.compile(rf"{_SPECIAL}|</response>|\[END FINAL RESPONSE\]")


class ReplyParts(NamedTuple):
    """The parts of a reply's text."""

    reasoning: str  # with its marks
    answer: str
    opened_in_prompt: bool  # the reasoning has a closing mark and no opening one
    unfinished: bool  # the reasoning is never closed
    ended: bool  # an end token follows the answer, so the answer is whole even if the reply was cut off later


@lru_cache(maxsize=16)  # The retry and the grader each look at one reply several times.
def split_reply(text: str) -> ReplyParts:
    """Split a reply into its reasoning and its answer. Whatever follows an end token is dropped."""
    blocks = list(_BLOCK.finditer(text))
    *before, rest = _CLOSING.split(_BLOCK.sub("", text) if blocks else text)
    answer, *after = _END.split(_WRAPPING.sub("", rest), maxsplit=1)
    reasoning = "".join([*before, *(block[0] for block in blocks)])
    unfinished = bool(blocks and blocks[-1].lastindex)
    opened_in_prompt = any(map(str.strip, before)) and not blocks
    return ReplyParts(reasoning, answer, opened_in_prompt, unfinished, bool(after and answer.strip()))


def without_reasoning(text: str) -> str:
    """Return the reply without its reasoning and special tokens."""
    return split_reply(text).answer.strip()


def opens_reasoning(prompt: str) -> bool:
    """Return whether a prompt ends with the mark that opens reasoning."""
    return bool(_LAST_OPENING.search(prompt[-100:]))


def is_reasoning_mark(token: str) -> bool:
    """Return whether a special token opens or closes reasoning, and so must be kept in the text of a reply."""
    return opens_reasoning(token) or bool(_CLOSING.fullmatch(token))
