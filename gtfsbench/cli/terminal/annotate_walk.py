"""Walk through a run's failures in the terminal, with a screen for each and a key for each action."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from prompt_toolkit import Application, prompt
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import FormattedTextControl, Layout, Window

from gtfsbench.annotation.annotator import Annotator
from gtfsbench.annotation.case import describe
from gtfsbench.annotation.codebook import KEYS
from gtfsbench.annotation.workload import Item, Workload
from gtfsbench.cli.terminal.annotate_screen import show_case, show_codebook, show_history, show_whole
from gtfsbench.cli.terminal.program import show_execution
from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.modes.ps.mode import grade_execution
from gtfsbench.runs.feed import as_programs_see
from gtfsbench.runs.records import Result
from gtfsbench.terminal import console, printable

_QUIT = ("q", Keys.ControlC, Keys.ControlD)
_MOVES = {"s": 1, " ": 1, Keys.Right: 1, "b": -1, Keys.Left: -1}


class Walk:
    """Shows one result at a time, and saves each action at once. After the last one comes a closing screen."""

    def __init__(self, workload: Workload, items: Sequence[Item], sandbox: Sandbox) -> None:
        self._workload, self._every, self._sandbox = workload, items, sandbox
        self._shown, self._words, self._said = items, "", ""
        self._place = 0  # in `_shown`, or just past its end on the closing screen
        self._trail: list[int] = []  # the places that were left by judging them, for going back
        self._actions: dict[str, Callable[[Annotator, Result], object]] = {
            Keys.Enter: self._accept,
            "c": self._name_category,
            "n": self._note,
            "o": self._overrule,
            "u": lambda *_: self._save(category=None, grade=None, reason=None),
            "e": self._edit,
            "v": lambda _, result: _look(show_whole, result),
            "h": lambda each, result: _look(show_history, filter(each.may_see, each.histories[result.id]), result),
            "?": lambda *_: _look(show_codebook, workload.codebook),
        }

    def run(self, words: str) -> None:
        """Start with this filter, and go on until the user quits."""
        self._filter(words)
        with suppress(EOFError):  # the terminal has gone
            while (key := self._show()) not in _QUIT:
                self._said = ""
                try:
                    self._act(key)
                except (KeyboardInterrupt, EOFError):
                    self._said = "Cancelled."
                except GtfsbenchError as error:
                    self._said = str(error)

    def _act(self, key: str) -> None:
        if key == "/":
            self._filter(prompt("Filter (words, or todo; nothing for all): "))
        elif _MOVES.get(key) == -1 and self._trail:
            self._place = self._trail.pop()
        elif key in _MOVES:
            self._trail.clear()
            self._place = (self._place + _MOVES[key]) % (len(self._shown) + 1)
        elif self._place < len(self._shown):  # one key too many at the end must not change a label
            if category := dict(zip(KEYS, self._workload.codebook, strict=False)).get(key):
                self._judge(category=category)
            elif key in self._actions:
                self._actions[key](*self._shown[self._place])

    def _show(self) -> str:
        """Draw the screen, and return the next key."""
        if self._place == len(self._shown):
            left = sum(item.matches("todo") for item in self._shown)
            console().clear()
            console().print(printable(f"{self._said} {f'Left to do: {left:,}' if left else 'All are done'}.".strip()))
            return _read_key("q quits, b goes back, and s starts again from the first.")
        annotator, result = self._shown[self._place]
        labels = [each for each in annotator.current(result) if each.kind != "suggestion" and annotator.may_see(each)]
        title = f"{self._place + 1:,} of {len(self._shown):,}: {result.id} ({result.category})"
        title += f", {annotator.run_name}" if self._workload.is_sweep and not annotator.blind else ""
        title += f", filter: {self._words}" if self._words else ""
        show_case(title, result, [*annotator.suggestions(result), *labels], annotator.codebook, self._said)
        return _read_key()

    def _save(self, **changes: Any) -> None:
        annotator, result = self._shown[self._place]
        annotator.refresh()
        annotator.save([annotator.changed(result, **changes)])
        self._said = f"Saved {result.id}."

    def _judge(self, **changes: object) -> None:
        self._save(**changes)
        self._trail.append(self._place)
        self._go_on(self._place + 1)

    def _go_on(self, start: int) -> None:
        """Go to the next result that this author has not judged, or else to the closing screen."""
        places = [*range(start, len(self._shown)), *range(start)]
        self._place = next((place for place in places if self._shown[place].matches("todo")), len(self._shown))

    def _filter(self, words: str) -> None:
        if shown := [item for item in self._every if item.matches(words)]:
            self._shown, self._words, self._trail = shown, words.strip(), []
            self._go_on(0)
            self._place %= len(shown)  # if all are judged, the user has come to review them
        else:
            self._said = f"No question matches '{words}'."

    def _accept(self, annotator: Annotator, result: Result) -> None:
        if annotator.own(result).is_judgement:
            self._act("s")
        elif suggestions := annotator.suggestions(result):
            self._judge(category=suggestions[0].category)
        else:
            self._said = "There is no suggestion to accept. Press a category's key."

    def _name_category(self, annotator: Annotator, result: Result) -> None:
        known = WordCompleter(list(annotator.codebook), sentence=True)
        if name := prompt("Category (a new name adds one): ", completer=known).strip():
            self._judge(category=annotator.define(name))

    def _note(self, annotator: Annotator, result: Result) -> None:
        self._save(note=prompt("Note: ", default=annotator.own(result).note or "").strip() or None)

    def _overrule(self, annotator: Annotator, result: Result) -> None:
        grades = {grade[0]: grade for grade in ("correct", "wrong") if grade != result.outcome}
        offered = ", ".join(f"{key} {grade}" for key, grade in grades.items())
        key = _read_key(f"Grade: {offered}, a automatic ({result.outcome})")
        if key == "a":
            self._save(grade=None, reason=None)
        elif key in grades:
            reason = prompt("Reason: ", default=annotator.own(result).reason or "").strip() or None
            # An answer that is still a failure needs a category, so it stays on the screen.
            record = self._judge if grades[key] == "correct" else self._save
            record(grade=grades[key], reason=reason)

    def _edit(self, annotator: Annotator, result: Result) -> None:
        if not (program := annotator.own(result).program or result.final.program):
            self._said = "This reply has no program."
            return
        settings = annotator.run.info.settings
        feed = as_programs_see(annotator.index.feed, settings) if annotator.index else None
        if not feed and "feed" in annotator.run.info.fingerprints:
            raise InputError("The run's feed was not found. Start again with --feed.")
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
            self._save(program=None if program == result.final.program else program)
            execution = self._sandbox.run(program, feed=feed, variables=variables, timeout=settings.timeout)
            show_execution(execution)
            outcome = grade_execution(result.question, execution).outcome
            console().print(printable(f"Expected: {describe(result).expected}"))
            console().print(f"This program's outcome: {outcome}. The model's grade is unchanged.", style="bold")
            if _read_key("e edits again; any other key returns") != "e":
                return


def _look(show: Callable[..., None], *arguments: object) -> None:
    console().clear()
    show(*arguments)
    _read_key("Press any key to return.")


def _read_key(message: str = "") -> str:
    keys = KeyBindings()

    @keys.add(Keys.Any)
    def _(event: KeyPressEvent) -> None:
        event.app.exit(result=event.key_sequence[0].key)

    line = Window(FormattedTextControl(message), height=1)
    application: Application[str] = Application(Layout(line), key_bindings=keys, erase_when_done=True)
    key = application.run()
    return Keys.Enter if key == Keys.ControlJ else key  # an Enter typed while the screen is drawn arrives as this
