"""Read which options a reply chooses. An unclear reply chooses none, since a guess could be right by luck."""

import re
from collections.abc import Mapping

from gtfsbench.grading.option_mentions import END, Named, Names, plain

Labels = tuple[str, ...]

_MARKER = re.compile(
    r"(?:\b(?:answers?|(?:correct|right|best|final|my|most \w+) (?:options?|choices?|ones?|labels?|response))"
    r"(?: (?:to|for) (?:this|the|your) question| here| therefore|, therefore,| then)?[\"']?"
    r"(?: (?:is|are|(?:would|should|must|will) be)\b(?: therefore| thus| indeed| (?:most )?likely| clearly)? ?:?"
    r"| ?(?:[:=]|->|→|[-–—] |\n))"
    r"|^answer |^(?:final|correct|solution|label|答|r[eé]ponse|respuesta|resposta|antwort) ?:"
    r"|\bI(?:'d|'ll| would| will)? (?:choose|chose|pick|select|say|go with)\b:?"
    r"|(?:答案|正确的?选项|正确的)(?:应该|应当|应|就)?(?:[是为选] ?:?|[】\]\"']? ?:|[】\]])"
    r"|(?:^|故|应该?|因此|所以|我|本题),?选(?!项)择?:?)\s*+(?:[-•] )?",
    re.IGNORECASE | re.MULTILINE,
)
# What, just before a marker, makes it something other than the reply's own conclusion.
_SUPPOSED = re.compile(
    r"(?:\b(?:if|whether|unless|suppose|assume|assuming|wrong|incorrect|tempting|possible|another|other|remaining)"
    r"|(?:\bnot|n't|\bnever|\bmight|\bmay|\bcould) (?:think|believe|say|sure|mean)|如果|假设|若|错误的?|不)"
    r"(?: that)? ?(?:the |my )?(?:correct |right )?$",
    re.IGNORECASE,
)
_APPROVAL = re.compile(
    r"(?: (?:is|are) (?:both )?(?:the )?(?:correct|right(?! [a-z])|best\b|answer|right (?:answer|option|choice|one))"
    r"|[.:,]? (?:[-–—] |\()?(?:correct(?=[.!)]|$)|[✓✔✅])| ?选?项?[是为都均]?正确)(?![^.\n]{0,20}\?)",
    re.IGNORECASE | re.MULTILINE,
)
_DOUBT = re.compile(
    r"\b(?:not|no|never|neither|nor|cannot|unlike|except|wrong|incorrect|false|if|whether|either|or|maybe|perhaps|might"
    r"|may|could|unlikely|unable|unsure|unclear|rul\w+ out|eliminat\w+|exclud\w+|consider\w*|check\w*|look\w*|let)\b"
    r"|n't\b|\?|不|错|排除|如果|或",
    re.IGNORECASE,
)
_LINK = re.compile(
    r"\b(?:is|are|be|it's|in|by|to|as|uses?|called|take|choose)(?: (?:an?|the))? [\"']?$|[是为]$", re.IGNORECASE
)
_KIND = re.compile(r" (?:file|field|from|direction|of A)\b")
_LAST_CLAUSE = re.compile(
    r"(?:\n|[.!] |。|\b(?:so|therefore|thus|hence),? |(?:^|[;,] (?:but )?|\bI (?:think|believe) )(?=it)"
    r"|(?:综上|所以|因此),?|(?:我认为|应该)是)(?:it is |it's )?",
    re.IGNORECASE,
)
_RETRACTION = re.compile(r"\b(?:no,? wait|wait,? no|wait[,.!]|actually,? no|on second thoughts?)|等等,", re.IGNORECASE)
_OR_ELSE = re.compile(r"\b(?:or|maybe|perhaps|possibly) (?=\(?[A-Z]\b|\(|option )")
_ITEM_BREAK = re.compile(r"\n|[.;,] ")
_WORD = re.compile(r"(?<![A-Za-z0-9_.\-])\S")
_NEXT_QUESTION = re.compile(r"(?:\n|(?<=\.) )(?:Question|Q|问题|题目|材料) ?\d*:")
_READ = 3000  # characters at each end of a long reply: a model stuck in a loop must not hold up the run
_MOST_MENTIONS = 20  # more is a loop, and each one rereads its sentence
_REMARK = 200  # characters after an answer that are still a remark on it


def read_choice(
    text: str, options: Mapping[str, str], *, multiple: bool = False, cut_off: bool = False, continued: bool = False
) -> Labels:
    """Return the labels that `text`, a reply without its reasoning, chooses, in the options' order.

    `continued` says that the reply continues a text, and so has no cause to repeat the question.
    """
    if text.strip() in options and not (multiple and cut_off):
        return (text.strip(),)
    if len(text) > 2 * _READ:
        text = f"{text[:_READ]} …\n… {text[-_READ:]}"
    text = plain(text)
    # A model may go on to questions of its own, and answer those too.
    later = _NEXT_QUESTION.search(text)
    chosen = _Reader(text[: later.start()].strip(), options, multiple, cut_off=False).read() if later else ()
    if not chosen and not (later and continued):
        chosen = _Reader(text, options, multiple, cut_off).read()
    return tuple(label for label in options if label in chosen)


class _Reader:
    """Reads one reply. Each way of reading returns None if it finds no statement, and `()` for an unclear one."""

    def __init__(self, text: str, options: Mapping[str, str], multiple: bool, cut_off: bool) -> None:
        self.text, self.labels, self.multiple, self.cut_off = text, tuple(options), multiple, cut_off
        self.names = Names(text, options, multiple=multiple)

    def read(self) -> Labels:
        """Return the labels of the most explicit kind of statement that the reply makes."""
        for way in (self._declared, self._approved, self._opening, self._closing, self._mentioned):
            if (labels := way()) is not None:
                return labels
        return ()

    def _declared(self) -> Labels | None:
        """Read `The answer is C`. The last one counts, since a reply may correct itself."""
        for marker in reversed(list(_MARKER.finditer(self.text))):
            if _SUPPOSED.search(self.text[max(0, marker.start() - 40) : marker.start()]):
                continue
            if named := self.names.several(marker.end()):
                unclear = self._unfinished(named) or ("\n" in marker[0] and self._walks_through(named))
                return () if unclear or self._wavers(named) else named.labels
            if self.names.stray(marker.end()):
                return ()
        return None

    def _approved(self) -> Labels | None:
        """Read `C is correct`."""
        labels: set[str] = set()
        for approval in list(_APPROVAL.finditer(self.text))[-20:]:
            end = approval.start()
            for word in _WORD.finditer(self.text, max(self.text.rfind("\n", 0, end), end - _REMARK, 0), end):
                named = self.names.several(word.start(), stop=end)
                if named and named.end >= end:
                    if not _DOUBT.search(re.split(r"[.,;\n。]", self.text[: word.start()])[-1]):
                        labels.update(named.labels)
                    break
        if not labels:
            return None
        return tuple(labels) if (not self.cut_off if self.multiple else len(labels) == 1) else ()

    def _opening(self) -> Labels | None:
        """Read `C. trips.txt` at the start."""
        named = self.names.several(2 if self.text.startswith(("- ", "• ", ": ")) else 0)
        if not named or self._walks_through(named):
            return None
        # "A: ..." follows "Q: ...", "1. ..." is a first step, and "a) is ..." is a remark on an option.
        if re.match(r"A: \w|1\. \w", self.text) and named.end == 1:
            return None
        if re.match(r" (?:is|does|would) ", self.text[named.end :]) and named.end <= len("(a)"):
            return None
        # Long reasoning that was cut off has not concluded, whatever it began with.
        if self.cut_off and (len(self.text) - named.end > _REMARK or self._unfinished(named)):
            return ()
        # An opening choice does not count if the reply ends with a different one.
        return named.labels if self._closing() in (None, named.labels) and not self._wavers(named) else ()

    def _closing(self) -> Labels | None:
        """Read `C` alone in the last line or sentence or after a last `so`, and not as the last item of a list."""
        if self.cut_off:
            return None
        for clause in list(_LAST_CLAUSE.finditer(self.text.rstrip(".。")))[-2:]:
            named = self.names.several(clause.end())
            if named and not self.text[named.end :].strip(" .。!\"')"):
                concludes = any(map(str.isalpha, clause[0]))
                return named.labels if concludes or not self._items(0, clause.start()) else None
        return None

    def _mentioned(self) -> Labels | None:
        """Read `It is kept in trips.txt`, if one option is stated without doubt and no other is mentioned."""
        if self.cut_off:
            return None
        seen: set[str] = set()
        firm, reach, mentions = False, 0, 0
        for start in (word.start() for word in _WORD.finditer(self.text)):
            if start < reach:
                continue
            label = self.names.label.match(self.text, start)
            if label and (label["word"] or label["close"] == ")") and (named := self.names.one(start, loose=True)):
                stands = bool(label["word"] or label["open"]) or named.end > label.end()
            elif named := self.names.by_text(start):
                stands = bool(END.match(self.text, named.end) or _KIND.match(self.text, named.end))
            else:
                continue
            firm |= stands and bool(_LINK.search(self.text[max(0, start - 16) : start]))
            reach, mentions = named.end, mentions + 1
            seen.update(named.labels)
            before = re.split(r"[.!] |[\n。]", self.text[:start])[-1]
            after = re.split(r"[.!] |[\n。]| because | since ", self.text[named.end :])[0]
            if len(seen) > 1 or mentions > _MOST_MENTIONS or _DOUBT.search(f"{before} {after}"):
                return None
        return tuple(seen) if firm else None

    def _wavers(self, named: Named) -> bool:
        """Return whether the reply goes on to take its answer back, or to offer another in the same line."""
        line_end = (self.text + "\n").index("\n", named.end)
        others = (self.names.one(found.end()) for found in _OR_ELSE.finditer(self.text, named.end, line_end))
        doubted = re.search(r"(?i)\b(?:doubt|sure|maybe|perhaps|possibly)\b", self.text[named.end : line_end])
        return bool(_RETRACTION.search(self.text, named.end) or (doubted and any(others)))

    def _unfinished(self, named: Named) -> bool:
        """Return whether the cut may have fallen inside the answer: `the answer is a`, or `A, B,`."""
        rest = self.text[named.end :]
        if self.multiple:
            return self.cut_off and re.fullmatch(r"[ ,、和]*(?:and)?", rest) is not None
        return self.cut_off and not rest and self.text.endswith(" a")

    def _items(self, start: int, end: int) -> dict[str, int]:
        """Return the labels that begin list items in this part of the reply, each with its first position."""
        starts = [start, *(found.end() for found in _ITEM_BREAK.finditer(self.text, start, end))]
        return {label: at for at in reversed(starts) if at < end and (label := self.names.item(at))}

    def _walks_through(self, named: Named) -> bool:
        """Return whether this only begins a list of the options: the first label, and later the second."""
        if named.labels != self.labels[:1] or len(self.labels) < 2:
            return False
        second = self._items(named.end, len(self.text)).get(self.labels[1])
        return second is not None and not re.search(r"(?i)explanation|\bothers?\b|解析", self.text[named.end : second])
