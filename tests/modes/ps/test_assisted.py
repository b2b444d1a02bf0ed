import asyncio

import pytest

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grounding.query import Query
from gtfsbench.models.exchange import Model, Reply
from gtfsbench.modes.ps.assisted import ATTEMPTS, PARTS, AssistedRecipe
from gtfsbench.modes.ps.mode import PsMode, first_request
from gtfsbench.modes.ps.recipe import RecipeOptions
from gtfsbench.sets.question import Question

QUESTION = Question(id="q", question="What is the stop_lat of Cafe Leon?", answer=987654321)
GOOD = "SELECT stop_lat FROM stops WHERE stop_name = 'Café Léon'"


class InTurn(Model):
    name = "in turn"

    def __init__(self, *texts):
        self.texts = list(texts)

    def fingerprint(self):
        return self.name

    async def reply(self, request):
        return Reply(text=self.texts.pop(0) if len(self.texts) > 1 else self.texts[0])


@pytest.fixture(scope="module")
def sandbox(shared_talk):
    return shared_talk.sandbox


@pytest.fixture(scope="module")
def recipe():
    return AssistedRecipe(RecipeOptions("assisted", load_feed()))


def solve(recipe, sandbox, *replies):
    return asyncio.run(PsMode(recipe, sandbox, load_feed()).solve(QUESTION, InTurn(*replies))).attempts


def request_for(recipe, question):
    return first_request(recipe, Query(question.question))


def text_of(request):
    return "\n".join(message.content for message in request.messages)


def test_the_prompt_has_the_card_the_names_and_examples_behind_one_prefix(recipe):
    request = request_for(recipe, QUESTION)
    other = request_for(recipe, Question(id="o", question="How many trips run on 2026-03-10?", answer=1))
    assert request.messages[: request.shared] == other.messages[: other.shared] != ()
    assert request.messages[1:-1] != other.messages[1:-1]
    for fact in ("route_type: 0 tram; 3 bus; 4 ferry", "shape_dist_traveled is in metres", "runs(date, trip_id"):
        assert fact in request.messages[0].content
    for fact in ("-> (vehicles, peak_time", "A departure is a call where riders can board", "wall_clock is that"):
        assert fact in request.messages[0].content
    assert request.max_tokens > 512
    assert "stop_name = 'Café Léon'" in request.messages[-1].content


def test_the_card_gives_sample_values_by_column_and_not_as_a_row(recipe):
    card = request_for(recipe, QUESTION).messages[0].content
    assert "\nroutes(route_id, agency_id, route_short_name, route_long_name, route_type," in card
    assert "\nroutes.route_id: '1', 'X4'\n" in card


def test_a_station_is_named_as_a_place(recipe):
    asked = Question(id="s", question="When is the last departure from Central Station on 2026-03-10?", answer=1)
    assert "place_name = 'Central Station'" in request_for(recipe, asked).messages[-1].content


def test_each_part_can_be_switched_off(sandbox):
    bare = AssistedRecipe(RecipeOptions("assisted", load_feed(), without=PARTS))
    system, asked = request_for(bare, QUESTION).messages
    assert (asked.content, "stop_lat" in system.content) == (QUESTION.question, False)
    assert len(solve(bare, sandbox, "SELECT nonesuch")) == 1
    with pytest.raises(InputError, match="no part 'cards'"):
        AssistedRecipe(RecipeOptions("assisted", load_feed(), without=["cards"]))


@pytest.mark.parametrize(
    ("program", "hint"),
    [
        ("SELECT stop_lat FROM stop_times", "stop_lat is only in: stops, places"),
        ("SELECT agency_name FROM routes WHERE route_type = 3", "routes JOIN agency USING (agency_id)"),
        ("SELECT stop_latitude FROM stops", "stops.stop_lat"),
        ("SELECT 1 FROM halts", "The tables are: agency, stops"),
        ("SELECT arrival_time - departure_time FROM stop_times", "arrival_seconds"),
        ("SELECT count(*) FROM stops WHERE stop_name = 'Markit Square'", "The nearest: 'Market Square'"),
        ("SELECT count(*) FROM trips WHERE route_id IN ('1', 'Night Owl')", "Use route_long_name = 'Night Owl'"),
        ("result = len(feed.trips[feed.trips['route_id'] == 1])", "route_id is text: write '1'"),
        ("result = feed.trips['stop_lat']", "stop_lat is only in: stops"),
        ("result = len(trips)", "Write feed.trips"),
        ("I cannot say.", "one short code block"),
    ],
)
def test_a_repair_gets_a_precise_hint_and_never_the_answer(recipe, sandbox, program, hint):
    _, repair = solve(recipe, sandbox, program, GOOD)
    assert hint in repair.request.messages[-1].content
    assert str(QUESTION.answer) not in text_of(repair.request)


def test_an_empty_result_is_no_failure(recipe, sandbox):
    assert len(solve(recipe, sandbox, f"{GOOD} AND stop_lat > 89")) == 1


def test_an_id_in_a_comment_is_no_reason_for_a_repair(recipe, sandbox):
    assert len(solve(recipe, sandbox, f"{GOOD} -- and not stop_id = '999'")) == 1


def test_a_near_miss_of_a_name_is_repaired(recipe, sandbox):
    _, repair = solve(recipe, sandbox, "SELECT stop_lat FROM stops WHERE stop_name = 'Cafe Leon'", GOOD)
    assert "Use stop_name = 'Café Léon'" in repair.request.messages[-1].content
    assert repair.execution.rows == [[53.596223]]


def test_a_repair_that_makes_things_worse_is_not_chosen(recipe, sandbox):
    model = InTurn("SELECT min(stop_lat) FROM stops", "SELECT nonesuch")
    solution = asyncio.run(PsMode(recipe, sandbox, load_feed()).solve(QUESTION, model))
    assert (len(solution.attempts), solution.chosen) == (ATTEMPTS, 0)
    assert [each.kind for each in solution.warnings] == ["unused-name"]


def test_a_model_may_stand_by_a_program_unless_the_feed_lacks_its_value(recipe, sandbox):
    assert len(solve(recipe, sandbox, "SELECT min(stop_lat) FROM stops")) == 2
    assert len(solve(recipe, sandbox, "SELECT count(*) FROM trips WHERE route_id = 'Z9'")) == ATTEMPTS


def test_attempts_are_bounded_and_a_repeat_starts_afresh(recipe, sandbox):
    attempts = solve(recipe, sandbox, "SELECT nonesuch")
    assert len(attempts) == ATTEMPTS
    assert attempts[2].request.messages == attempts[0].request.messages
    assert attempts[2].request.temperature > attempts[0].request.temperature == 0
