"""The walk through a run's failures: a screen for each, and a key for each action."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from prompt_toolkit import Application, prompt
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import FormattedTextControl, Layout, Window

from gtfsbench.annotation.annotator import Annotator
from gtfsbench.annotation.case import describe
from gtfsbench.annotation.workload import Item, Workload, matching
from gtfsbench.cli.terminal.annotate_screen import show_case, show_history, show_whole
from gtfsbench.cli.terminal.program import show_execution
from gtfsbench.errors import GtfsbenchError
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.modes.ps.mode import grade_execution
from gtfsbench.runs.annotations import Annotation, Kind
from gtfsbench.runs.records import Result
from gtfsbench.terminal import console, printable

_QUIT = ("q", Keys.ControlC, Keys.ControlD)
_MOVES = {"s": 1, " ": 1, Keys.Right: 1, "b": -1, Keys.Left: -1}


class Walk:
    """Shows one result at a time, and saves each action at once. With `settling`, disputes are settled."""

    def __init__(self, workload: Workload, items: Sequence[Item], sandbox: Sandbox, *, settling: bool) -> None:
        self._workload, self._every, self._sandbox = workload, items, sandbox
        self._kind: Kind = "settlement" if settling else "label"
        self._shown, self._words = items, ""
        self._place = 0
        self._trail: list[int] = []  # the places that were left by judging them, for going back
        self._said = ""
        self._actions: dict[str, Callable[[Result], None]] = {
            Keys.Enter: self._accept,
            "c": self._name_category,
            "n": self._note,
            "o": self._overrule,
            "u": lambda result: self._save(result, category=None, grade=None, reason=None),
            "e": self._edit,
            "v": self._view,
            "h": self._history,
            "/": lambda _: self._filter(prompt("Filter (words, or todo; nothing for all): ")),
        }

    @property
    def _annotator(self) -> Annotator:
        """That of the run whose result is on the screen."""
        return self._shown[self._place].annotator

    def run(self, words: str) -> None:
        """Start with this filter, and go on until the user quits."""
        self._filter(words)
        with suppress(EOFError):  # the terminal has gone
            while True:
                result = self._shown[self._place].result
                self._show(result)
                if (key := _read_key()) in _QUIT:
                    return
                try:
                    self._act(key, result)
                except (KeyboardInterrupt, EOFError):
                    self._said = "Cancelled."
                except GtfsbenchError as error:
                    self._said = str(error)

    def _act(self, key: str, result: Result) -> None:
        numbered = dict(zip("123456789", self._annotator.categories, strict=False))
        if key in numbered:
            self._judge(result, category=numbered[key])
        elif key in self._actions:
            self._actions[key](result)
        elif _MOVES.get(key) == -1 and self._trail:
            self._place = self._trail.pop()
        elif key in _MOVES:
            self._trail.clear()
            self._place = (self._place + _MOVES[key]) % len(self._shown)

    def _show(self, result: Result) -> None:
        current, own = self._annotator.current(result), self._own(result)
        # Kappa means something only if annotators do not see each other's labels as they work.
        others = [a for a in current if a.is_judgement and a != own and self._may_see(a)]
        opinions = [*self._annotator.suggestions(result), *others, *([own] if own in current else [])]
        title = f"{self._place + 1:,} of {len(self._shown):,}: {result.id} ({result.category})"
        title += f", {self._annotator.run_name}" if self._workload.is_sweep and not self._workload.blind else ""
        title += f", filter: {self._words}" if self._words else ""
        show_case(title, result, opinions, self._annotator.categories, self._said)
        self._said = ""

    def _may_see(self, annotation: Annotation) -> bool:
        if annotation.kind == "suggestion":
            return not self._workload.blind
        is_own = (annotation.author, annotation.by) == (self._annotator.author, self._annotator.by)
        return is_own or self._kind == "settlement"

    def _own(self, result: Result) -> Annotation:
        return self._annotator.own(result, self._kind)

    def _save(self, result: Result, **changes: object) -> None:
        self._annotator.refresh()
        self._annotator.save([self._annotator.changed(result, self._kind, **changes)])
        self._said = "Saved."

    def _judge(self, result: Result, **changes: object) -> None:
        agreed = self._annotator.label(result)
        if self._kind == "settlement" and agreed and not self._own(result).is_judgement:
            changes = agreed.model_dump(include={"category", "grade", "reason"}) | changes  # what was not in dispute
        self._save(result, **changes)
        self._said = f"Saved {result.id}."
        self._trail.append(self._place)
        self._go_on(self._place + 1)

    def _go_on(self, start: int) -> None:
        """To the next question that this author has not judged."""
        places = [*range(start, len(self._shown)), *range(start)]
        waiting = next((place for place in places if not self._is_judged(self._shown[place])), None)
        self._place = places[0] if waiting is None else waiting
        if waiting is None:
            self._said = f"{self._said} All are done: q quits.".strip()

    def _is_judged(self, item: Item) -> bool:
        return item.annotator.own(item.result, self._kind).is_judgement

    def _filter(self, words: str) -> None:
        if shown := matching(self._every, words):
            self._shown, self._words, self._trail = shown, words.strip(), []
            self._go_on(0)
        else:
            self._said = f"No question matches '{words}'."

    def _accept(self, result: Result) -> None:
        if category := self._own(result).category or next((a.category for a in self._annotator.suggestions(result)), 0):
            self._judge(result, category=category)
        else:
            self._said = "There is no suggestion to accept. Press a category's number."

    def _name_category(self, result: Result) -> None:
        known = WordCompleter(self._annotator.categories, sentence=True)
        if name := prompt("Category (a new name adds one): ", completer=known).strip():
            self._judge(result, category=self._annotator.define(name))

    def _note(self, result: Result) -> None:
        self._save(result, note=prompt("Note: ", default=self._own(result).note or "").strip() or None)

    def _overrule(self, result: Result) -> None:
        grades = {grade[0]: grade for grade in ("correct", "wrong") if grade != result.outcome}
        offered = ", ".join(f"{key} {grade}" for key, grade in grades.items())
        key = _read_key(f"Grade: {offered}, a automatic ({result.outcome})")
        if key == "a":
            self._save(result, grade=None, reason=None)
        elif key in grades:
            reason = prompt("Reason: ", default=self._own(result).reason or "").strip() or None
            # An answer that is still a failure has its category to come.
            record = self._judge if grades[key] == "correct" else self._save
            record(result, grade=grades[key], reason=reason)

    def _edit(self, result: Result) -> None:
        if not (program := self._own(result).program or result.final.program):
            self._said = "This reply has no program."
            return
        feed, timeout = self._annotator.feed, self._annotator.run.info.settings.timeout
        variables = None if feed else {"question": result.question.question}
        self._sandbox.warm(program.language, feed)
        keys = KeyBindings()
        keys.add("c-r")(lambda event: event.current_buffer.validate_and_handle())
        console().clear()
        console().print(printable(describe(result).question), style="bold")
        while True:
            console().print("Ctrl-R runs the program, and Ctrl-C cancels.", style="dim")
            text = prompt(default=program.text, multiline=True, key_bindings=keys)
            program = program.model_copy(update={"text": text})
            self._save(result, program=None if program == result.final.program else program)
            execution = self._sandbox.run(program, feed=feed, variables=variables, timeout=timeout)
            show_execution(execution)
            outcome = grade_execution(result.question, execution).outcome
            console().print(printable(f"Expected: {describe(result).expected}"))
            console().print(f"This program's outcome: {outcome}. The model's grade stays.", style="bold")
            if _read_key("e edits again; any other key returns") != "e":
                return

    def _view(self, result: Result) -> None:
        console().clear()
        show_whole(result)
        _read_key("Any key returns")

    def _history(self, result: Result) -> None:
        console().clear()
        show_history(list(filter(self._may_see, self._annotator.history(result))), result)
        _read_key("Any key returns")


def _read_key(message: str = "") -> str:
    keys = KeyBindings()

    @keys.add(Keys.Any)
    def _(event: KeyPressEvent) -> None:
        event.app.exit(result=event.key_sequence[0].key)

    line = Window(FormattedTextControl(message), height=1)
    application: Application[str] = Application(Layout(line), key_bindings=keys, erase_when_done=True)
    key = application.run()
    return Keys.Enter if key == Keys.ControlJ else key  # an Enter typed while the screen is drawn arrives as this
