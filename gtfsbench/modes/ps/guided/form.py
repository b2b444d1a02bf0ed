"""The calls that a question is offered, and what the model may answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gtfsbench.grounding.index import FeedIndex
from gtfsbench.modes.ps.guided.catalogue import WORDS, says, unknown_words
from gtfsbench.modes.ps.guided.marks import without_small_talk
from gtfsbench.modes.ps.guided.offers import Offer, likely_calls, offers_for, possible_calls, unbeaten
from gtfsbench.modes.ps.guided.slots import Slots

OTHER, NOT_IN_TIMETABLE = "other", "not_in_timetable"


@dataclass(frozen=True)
class Form:
    """What the model is asked about one question."""

    text: str
    offers: dict[str, Offer]  # the calls to choose from
    is_loose: bool = False  # whether they only give the right kind of answer
    unknown: Sequence[str] = ()  # the question's words that no call accounts for
    names_absent: bool = False  # whether the question has a word for something that no timetable holds

    @property
    def options(self) -> list[str]:
        """The calls, and the ways to choose none."""
        return [*self.offers, OTHER, NOT_IN_TIMETABLE]

    @property
    def allowed(self) -> list[str]:
        """The options that the grammar leaves to an embedded model, which often turns down a right call if it may."""
        if self.names_absent:
            return [NOT_IN_TIMETABLE]
        in_doubt = not self.offers or self.is_loose or len(self.unknown) > 1
        return self.options if in_doubt else list(self.offers)


def form_for(slots: Slots, index: FeedIndex, *, follows_up: bool) -> Form:
    """The form of a question. One that `follows_up` on earlier turns gets no call, as its slots are not all there."""
    asked = replace(slots, text=without_small_talk(slots.text))
    names_absent = says(WORDS["absent"]["pattern"], asked.text)
    if follows_up or names_absent:
        return Form(slots.text, {}, names_absent=names_absent)
    offers = offers_for(slots, index)
    asked_offers = offers if asked.text == slots.text else offers_for(asked, index)
    # Small talk may hide the right call ("I'm comparing flats"), or be all that points to it ("I want the last").
    whole, narrow = likely_calls(offers, slots.text), likely_calls(asked_offers, asked.text)
    calls = [call for call in whole if call in narrow] or unbeaten([*narrow, *whole])
    calls = calls or possible_calls(asked_offers, asked.text)
    chosen = {call: offers.get(call) or asked_offers[call] for call in calls}
    return Form(slots.text, chosen, not whole, unknown_words(asked.text))
