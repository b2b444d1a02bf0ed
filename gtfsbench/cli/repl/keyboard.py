"""The REPL's prompts in a terminal: history, completion, and the editor for programs."""

import os
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from platformdirs import user_state_path
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from pygments.lexers import PythonLexer, SqlLexer

from gtfsbench.cli.terminal.answer import say
from gtfsbench.execute.program import Language
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.grounding.index import FeedIndex


class Keyboard:
    """Reads the user's input from a terminal."""

    interactive = True

    def __init__(self, index: FeedIndex, commands: Collection[str]) -> None:
        self._completer = _Completer(index, commands)
        self._lines: PromptSession[str] = PromptSession(
            history=_history("lines"), completer=self._completer, complete_while_typing=False, reserve_space_for_menu=4
        )

    def line(self, prompt: str) -> str:
        return self._lines.prompt([("bold", prompt)])

    def program(self, language: Language, text: str = "") -> str:
        say("Enter on an empty last line, or Alt-Enter, runs it. Ctrl-X Ctrl-E opens $EDITOR. Ctrl-C cancels.", "dim")
        editor: PromptSession[str] = PromptSession(
            history=_history(language),
            completer=self._completer,
            complete_while_typing=False,
            multiline=True,
            prompt_continuation="... ",
            lexer=PygmentsLexer(SqlLexer if language == "sql" else PythonLexer),
            key_bindings=_editing_keys(),
            enable_open_in_editor=True,
            tempfile_suffix=".sql" if language == "sql" else ".py",
        )
        return editor.prompt("... ", default=text)

    def reply(self, prompt: str) -> str:
        return PromptSession[str]().prompt(prompt).strip().lower()


def _history(name: str) -> History:
    try:
        path = user_state_path("gtfsbench", ensure_exists=True) / f"history-{name}"
        os.close(os.open(path, os.O_CREAT | os.O_APPEND | os.O_WRONLY, 0o600))
    except OSError:
        return InMemoryHistory()
    return FileHistory(path)


def _editing_keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    def _(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.on_last_line and not buffer.document.current_line.strip():
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    return keys


class _Completer(Completer):
    def __init__(self, index: FeedIndex, commands: Collection[str]) -> None:
        self._index, self._commands = index, commands

    @cached_property
    def _words(self) -> list[str]:
        entries = (*VIEWS, *MACROS)
        columns = {*self._index.tables_by_column, *(name for each in entries for name in each.columns.split(", "))}
        names = (*self._index.tables, *(entry.name for entry in entries), *sorted(columns))
        return [name for name in dict.fromkeys(names) if name.isidentifier()]

    @cached_property
    def _places(self) -> list[str]:
        names = self._index.rows("SELECT DISTINCT place_name FROM places WHERE place_name NOTNULL ORDER BY 1")
        return [name for (name,) in names if name.isprintable()]

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        before = document.text_before_cursor
        command, space, rest = before.partition(" ")
        if command in ("/save", "/keep"):
            yield from PathCompleter(expanduser=True).get_completions(Document(rest), complete_event)
            return
        words: Collection[str]
        if before.startswith("/") and not space:
            typed, words = before, self._commands
        elif command in ("/timetable", "/map", "/find"):
            typed, words = rest, self._places
        elif before.count("'") % 2 and command != "/py":
            typed, words = before.rpartition("'")[2], [name.replace("'", "''") for name in self._places]
        else:
            typed, words = re.split(r"\W", before)[-1], self._words
        yield from (Completion(word, -len(typed)) for word in words if word.casefold().startswith(typed.casefold()))
