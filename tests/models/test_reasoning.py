from exchanges import ask, ask_all, request

from gtfsbench.models.exchange import Model, Reply
from gtfsbench.models.open import open_model


class Thinker(Model):
    """A model in this process, which thinks for 1,200 tokens before it answers."""

    name = "thinker"

    def __init__(self):
        self.caps = []

    def fingerprint(self):
        return self.name

    def context(self):
        return 2000

    async def reply(self, request):
        self.caps.append(request.max_tokens)
        if request.max_tokens < 1200:
            return Reply(text="<think>The answer is a.", finish="length", completion_tokens=request.max_tokens)
        return Reply(text="<think>The answer is a. No.</think>b", completion_tokens=1200)


def test_a_model_in_this_process_gets_the_room_that_its_context_has():
    replies = ask_all(open_model(thinker := Thinker(), cache=False), [request()] * 2)
    assert [(reply.text[-1], reply.completion_tokens) for reply in replies] == [("b", 512 + 1200), ("b", 1200)]
    assert thinker.caps[0] == 512
    assert 1900 < thinker.caps[1] == thinker.caps[2] < 2000


def test_the_users_cap_is_final():
    assert ask(open_model(thinker := Thinker(), cache=False), request(hard_cap=True)).finish == "length"
    assert thinker.caps == [512]


def test_reasoning_with_no_opening_mark_is_found_by_one_retry():
    class Unmarked(Thinker):
        async def reply(self, request):
            reply = await super().reply(request)
            return reply.model_copy(update={"text": reply.text.removeprefix("<think>"), "completion_tokens": 9})

    replies = ask_all(open_model(thinker := Unmarked(), cache=False), [request(max_tokens=8)] * 2)
    assert ([reply.text[-1] for reply in replies], len(thinker.caps)) == (["b", "b"], 3)
