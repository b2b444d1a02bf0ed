"""Find the options that a text names at a given position, by label, by text or by both."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

NONE_OPTION = re.compile(
    r"(?:none|neither) of (?:the )?(?:above|these|them|those|(?:given |listed |other )?(?:options|choices|answers))"
    r"(?: options| choices| answers)?(?: (?:is|are) (?:correct|right|true))?|neither(?=\W*$)"
    r"|以上(?:选项|答案|说法)?[都均皆全](?:不是|不对|不正确|错误?)",
    re.IGNORECASE,
)
# What may follow a name without making it part of an ordinary phrase, as in "a trip", "no idea" or "4:30".
END = re.compile(
    r" ?(?:$|[\n)\]}\"';!、。】(&–—→]|->? |\+(?!\+)|[.,:](?![0-9a-z]|[A-Z]\.)|[,:](?=[a-zA-Z]\b|\d\b)"
    r"|选?项?(?:[。,]|$)|[和与及或]|因为|由于)"
    r"| (?:because|since|as|which|and|or|due|given|based)\b"
)
_JOIN = re.compile(r"[ \"']*(?:,? ?(?:and\b|&|\+|以及|[和与及])|[,;、]|\.?(?P<line>\s*\n)\s*(?:[-•] )?|(?<= )) ?")
_HEDGE = re.compile(r"[ ,\"'(]*(?:or\b|/|或者?|还是) ?(?:maybe |possibly |perhaps )?", re.IGNORECASE)
_REJECTED = re.compile(
    r"[ ,:.\-–—(]*(?:(?:\s*(?:this|that|it|which) (?:one |option )?)?(?:is|(?P<plural>are)|seems|would be) "
    r"(?:wrong|incorrect|false|not (?:correct|right|it\b|the (?:right |correct )?(?:answer|one|option|choice)))"
    r"|(?:wrong|incorrect)(?! \w)|(?:isn't|cannot be|can't be) (?:correct|right)"
    r"|选?项?是?(?:错|不正确|不对|不符)|[❌✗])",
    re.IGNORECASE,
)
_ARTICLE = re.compile(r"(?:(?:an?|the|option) )?[\"'(]?", re.IGNORECASE)
_BETWEEN = re.compile(r"(?P<mark>[.:,、]?) ?(?:[-–—] )?(?P<bracket>\()?[\"']?")  # a label and a text
_LINE_END = re.compile(r"[\"')]?[.。]? ?(?:\n|$)")
_SYNONYMS = {
    "anomalous": ("abnormal", "anomaly"),
    "bike": ("bicycle",),
    **{y + x: (f"{y}-{x}", f"{y} {x}") for y in ("north", "south") for x in ("east", "west")},
}
_STRAIGHT_QUOTES = str.maketrans("‘’“”「」", '\'\'""""', "\r\u200b\ufeff")
_MARKUP = re.compile(r"```\w*\n|[*`$]|\\[()\[\]]|\\(?=_)|</?(?:b|i|p|em|strong)>|(?<![\w\\])_+|(?<!_)_++(?!\w)")


class Named(NamedTuple):
    """The options that are named at a position, and where their names end."""

    labels: tuple[str, ...]  # empty where the text hedges or contradicts itself
    end: int


@lru_cache(maxsize=256)  # Many questions have the same options.
def plain(text: str) -> str:
    """Remove Markdown, LaTeX, tags and full-width forms. Boxed text becomes a line that states the answer."""
    text = unicodedata.normalize("NFKC", text).translate(_STRAIGHT_QUOTES)
    text = re.sub(r"\\(?:text\w*|math\w+)\{([^{}]*)\}", r"\1", text)
    text = re.sub(r"\\(?:boxed|fbox)\{([^{}]*)\}|<answer>([^<]*)(?:</answer>)?", r"\nAnswer: \1\2\n", text)
    text = re.sub(r"[^\S\n]+", " ", _MARKUP.sub("", text))
    return re.sub(r"(?m)^ ?(?:#+ |> )?", "", text).strip()


class Names:
    """Finds the names of options in `text`, which is `plain`."""

    def __init__(self, text: str, options: Mapping[str, str], *, multiple: bool) -> None:
        self._text, self._multiple = text, multiple
        self._options = {label: plain(option).rstrip(".。") for label, option in options.items()}
        self._labels = {label.casefold(): label for label in options}
        # Where the options are lists, `[3]` is a list and not the third option.
        brackets = "(" if any(option.startswith("[") for option in self._options.values()) else r"(\[【"
        labels = "|".join(map(re.escape, sorted(options, key=len, reverse=True)))
        self.label = re.compile(
            r"(?P<word>(?:both |the )?(?:options?|choices?|letter|number) ?[:#]? ?|选项:? ?)?(?:both )?"
            rf"(?P<open>[{brackets}\"']{{0,2}} ?)(?P<label>(?a:{labels}))(?![a-z0-9_]|\.\d|'[a-z])"
            r"(?P<close> ?[)\]】]|[\"'])?",
            re.IGNORECASE,
        )
        self._like_label = re.compile(r"\(?\d{1,2}" if all(map(str.isdigit, options)) else r"\(?[A-Z]")

    def several(self, start: int, stop: int | None = None) -> Named | None:
        """Return the options named from `start` on: one, or several joined by commas, `and` or new lines."""
        named = self.one(start, stop=stop) or self._letters(start, stop)
        if not named:
            return None
        labels, end, lines = list(named.labels), named.end, False
        while labels and (join := _JOIN.match(self._text, end)) and (self._multiple or not join["line"]):
            if not (more := self.one(join.end(), stop=stop) or self._rejected_label(join.end())):
                if self.stray(join.end()):
                    return Named((), end)
                break
            if rejected := _REJECTED.match(self._text, more.end):
                if rejected["plural"]:
                    return None
                break
            if not more.labels:
                return more
            labels, end, lines = [*labels, *more.labels], more.end, lines or bool(join["line"])
        labels = list(dict.fromkeys(labels))
        # With their texts, these are the question's options repeated, and not a choice among them.
        spelt_out = len(labels) > 1 and (lines or end - start > 6 * len(labels) + 8)
        every = len(labels) == len(self._labels) > 1
        if _REJECTED.match(self._text, end) or (spelt_out and every if self._multiple else spelt_out or every):
            return None
        hedge = _HEDGE.match(self._text, end)
        doubtful = (hedge and self.one(hedge.end(), loose=True)) or self._text.startswith("?", end)
        return Named(() if doubtful else tuple(labels), end)

    def one(self, start: int, *, stop: int | None = None, loose: bool = False) -> Named | None:
        """Return the option named at `start`. Unless `loose`, its name must end at `stop` or end a phrase."""

        def ends(at: int) -> bool:
            return loose or at == stop or bool(END.match(self._text, at) or _HEDGE.match(self._text, at))

        found = self.label.match(self._text, start)
        article = _ARTICLE.match(self._text, start)
        spelt = self.by_text(start) or self.by_text(article.end() if article else start)
        label = self._labels[found["label"].casefold()] if found else None
        if spelt and ends(spelt.end) and (not found or spelt.end > found.end()):
            return spelt
        if not found or not label:
            return None
        if with_text := self._with_text(label, found):
            return with_text
        end = found.end()
        after = self._text[end : end + 8]
        spaced = self._multiple and re.match(r" [A-Z](?: [A-Z])*(?![\w' ])| [A-Z] [A-Z] ", after)  # `A C`
        clause = label.casefold() in ("yes", "no") and re.match(r" (?:it|they|this|these|the)\b", after)
        return Named((label,), end) if found["close"] or ends(end) or spaced or clause else None

    def by_text(self, start: int, prefer: str | None = None) -> Named | None:
        """Return the option whose text stands at `start`. The longest wins: `Avon` is not in `Avon Lake`."""
        ends = {}
        ahead = self._text[start : start + 1].lower()
        for label, option in self._options.items():
            for spelling in (option, *_SYNONYMS.get(option.casefold(), ())):
                if ahead and spelling[:1].lower() == ahead and (found := _spelling(spelling).match(self._text, start)):
                    ends[label] = found.end()
            if NONE_OPTION.match(option) and (found := NONE_OPTION.match(self._text, start)):
                ends[label] = max(found.end(), ends.get(label, 0))
        if not ends:
            return None
        end = max(ends.values())
        longest = [label for label in ends if ends[label] == end]
        if prefer in longest:
            return Named((prefer,), end)
        if len(longest) > 1:  # options that differ only in case, or not at all
            longest = [label for label in longest if self._text.startswith(self._options[label], start)]
        return Named(tuple(longest) if len(longest) == 1 else (), end)

    def item(self, start: int) -> str | None:
        """Return the label that begins an item of a list at `start`."""
        item = self.label.match(self._text, start + 2 * self._text.startswith("- ", start))
        if item and (item["close"] or item["word"] or self._text.startswith((".", ":"), item.end())):
            return self._labels[item["label"].casefold()]
        return None

    def stray(self, start: int) -> bool:
        """Return whether a label that no option has stands at `start`."""
        found = self._like_label.match(self._text, start)
        return bool(found and END.match(self._text, found.end()) and not self.label.match(self._text, start))

    def _with_text(self, label: str, found: re.Match[str]) -> Named | None:
        """Read a label followed by an option's text. The text of another option makes the choice unclear."""
        between = _BETWEEN.match(self._text, found.end())
        if not between or not (spelt := self.by_text(between.end(), prefer=label)):
            return None
        if spelt.labels == (label,):
            return Named((label,), spelt.end + bool(between["bracket"] and self._text.startswith(")", spelt.end)))
        paired = between["mark"] in (".", ":") or (found["close"] and not between["mark"])
        return Named((), spelt.end) if paired and _LINE_END.match(self._text, spelt.end) else None

    def _rejected_label(self, start: int) -> Named | None:
        named = self.one(start, loose=True)
        return named if named and _REJECTED.match(self._text, named.end) else None

    def _letters(self, start: int, stop: int | None) -> Named | None:
        """Read letters such as `ACD`. In lower case they must be in order, which words seldom are."""
        run = re.compile(r"[\"'(\[]?([A-Z]{2,}|[a-z]{2,})").match(self._text, start)
        if not run or not (run.end() == stop or END.match(self._text, run.end())):
            return None
        letters = list(run[1].lower())
        likely = self._multiple + run[1].isupper() + (letters == sorted(letters)) >= 2
        if not likely or len(set(letters)) < len(letters) or not set(letters) <= set(self._labels):
            return None
        return Named(tuple(self._labels[letter] for letter in letters), run.end())


def _spelling(option: str) -> re.Pattern[str]:
    whole = r"(?![A-Za-z0-9_]|[.\-][A-Za-z0-9]|(?<=\d)[,:]\d\d)"
    return re.compile(re.escape(option).replace(r",\ ", ", ?") + whole, re.IGNORECASE)
