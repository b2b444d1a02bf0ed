"""The command line: the table of commands, and the turning of errors into messages and exit statuses."""

import gc
import importlib
import io
import json
import os
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from gtfsbench.cli.repeated_options import Command
from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.feed.loading.cache import describe_database_error
from gtfsbench.locations import describe_os_error
from gtfsbench.terminal import notice

# `feed info` is the function `command` in `commands/feed/info.py`. Such files import what is heavy only when run.
COMMANDS = (
    "run",
    "exec",
    "ask",
    "repl",
    "mcp",
    "report",
    "rescore",
    "verify",
    "annotate",
    "finetune",
    "cache",
    "feed info",
    "feed summary",
    "feed diff",
    "feed trim",
    "sets list",
    "sets show",
    "sets fetch",
    "sets export",
    "sets augment",
    "sets audit",
    "sets generate",
    "recipe export",
    "sandbox build",
    "sandbox check",
    "sandbox clean",
)
GROUPS = {
    "feed": "Inspect, summarise, compare and trim feeds.",
    "sets": "List, fetch, make and check question sets.",
    "recipe": "Export a recipe's prompts, so that you can edit them.",
    "sandbox": "Build, check and clean up the sandbox.",
}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"gtfsbench {version('gtfsbench')}")
        raise typer.Exit


def _program_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Declare the options that come before a command."""


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """Return the Typer application. If `arguments` name a command, only that one is imported, to start faster."""
    app = typer.Typer(
        help="Measure how well language models understand and query GTFS feeds, and question a feed safely.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_program_options)
    groups = {"": app}
    for name, summary in GROUPS.items():
        groups[name] = typer.Typer(help=summary, no_args_is_help=True, rich_markup_mode=None)
        app.add_typer(groups[name], name=name)
    asked = [words for words in COMMANDS if words.split() == list(arguments[: len(words.split())])]
    for words in asked or COMMANDS:
        group, _, name = words.rpartition(" ")
        module = importlib.import_module(f"gtfsbench.cli.commands.{words.replace(' ', '.')}")
        groups[group].command(name, cls=Command)(module.command)
    return app


def main() -> None:
    """Run the command line, and turn errors into a message and an exit status."""
    # Importing the large libraries creates many long-lived objects, and collecting garbage among them is slow.
    gc.set_threshold(100_000, 20, 20)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a stop's name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app(sys.argv[1:])(prog_name="gtfsbench")
    except GtfsbenchError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(describe_os_error(error), 1)
    except Exception as error:
        # DuckDB passes on Ctrl-C in one of these two ways.
        if isinstance(error.__cause__, KeyboardInterrupt) or str(error) == "Query interrupted":
            sys.exit(130)
        if message := describe_database_error(error):
            _fail(message, 1)
        raise
    finally:
        gc.freeze()  # skips the garbage collection at exit


def _fail(message: str, status: int) -> NoReturn:
    notice(f"Error: {message}")
    if "--json" in sys.argv:
        print(json.dumps({"error": message}))
    sys.exit(status)
