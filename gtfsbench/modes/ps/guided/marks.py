"""Put placeholders such as STOP and DAY in a question's text."""

import re

from gtfsbench.grounding.resolved import Span
from gtfsbench.modes.ps.guided.catalogue import found_in, kinds_asked_for


class Marks:
    """A text, and the words to put in place of some of its spans."""

    def __init__(self, text: str) -> None:
        self.original = text
        self._marks: dict[Span, str] = {}

    def is_free(self, span: Span) -> bool:
        """Whether no part of the span has been replaced."""
        return all(span[1] <= start or end <= span[0] for start, end in self._marks)

    def put(
        self, span: Span, words: str, before: re.Pattern[str] | None = None, after: re.Pattern[str] | None = None
    ) -> None:
        """Replace the span, together with what the patterns match on either side."""
        start, end = span
        if start == end or not self.is_free(span):
            return
        if before and (found := before.search(self.original, max(0, start - 60), start)):
            start = found.start() if self.is_free((found.start(), end)) else start
        if after and (found := after.match(self.original, end)):
            end = found.end() if self.is_free((start, found.end())) else end
        self._marks[start, end] = words

    def text(self) -> str:
        """The text in lower case, with the replacements."""
        parts, done = [], 0
        for (start, end), words in sorted(self._marks.items()):
            parts += [self.original[done:start].lower(), words]
            done = end
        return " ".join("".join([*parts, self.original[done:].lower()]).replace("’", "'").split())


def without_small_talk(text: str) -> str:
    """The sentences that ask. Of the others only the placeholders are left, and any words about changing vehicles."""
    *earlier, last = sentences = re.split(r"(?<=[.?!:]) ", text)
    asking = [each for each in earlier if each.endswith("?") or kinds_asked_for(each)]
    kept = (each if each in (*asking, last) else " ".join(found_in("@detail", each)) + "." for each in sentences)
    return " ".join(kept).lstrip(". ")
