"""`gtfsbench run`. Its options are declared in `runs/options/settings.py`."""

import inspect
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

from gtfsbench.cli.options import AsJson
from gtfsbench.errors import InputError
from gtfsbench.runs.options.settings import FIELDS, OPTIONS, flag

_SEVERAL = {None: "", "sweep": " Repeatable.", "together": " Repeatable.", "pair": " Once, or once for each model."}


def command(
    *,
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.toml|paper", help="A study file, or the paper's study. Options given here override it."
        ),
    ] = None,
    export_prompts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the prompts as JSON Lines, and send nothing.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the first prompt and the cost, and send nothing.")
    ] = False,
    show: Annotated[bool, typer.Option("--show", help="Show each question with its program and result.")] = False,
    as_json: AsJson = False,
    **given: Any,
) -> None:
    """Ask a model a set of questions, and score it.

    Repeat the command to resume an unfinished run. Repeat an option to make a sweep, which has a run for each
    combination of values.
    """
    from gtfsbench.cli.terminal.run import export, run_all
    from gtfsbench.runs.launch import launches
    from gtfsbench.runs.options.study import read_study
    from gtfsbench.runs.options.sweep import by_model

    if show and as_json:
        raise InputError("--show cannot be used with --json. Drop one of them.")
    every = launches(read_study(config, given) if config else by_model(given), study=bool(config))
    if export_prompts:
        export(every, export_prompts, as_json=as_json)
    else:
        run_all(every, dry_run=dry_run, show=show, as_json=as_json)


def _parameter(name: str) -> inspect.Parameter:
    """Declare an option for Typer. Its default is None, so that we can tell whether it was given."""
    field, option = FIELDS[name], OPTIONS[name]
    kinds = get_args(field.annotation) if type(None) in get_args(field.annotation) else (field.annotation,)
    kind: Any = kinds[0] if kinds[0] in (bool, int, float, Path) else str
    names = f"{flag(name)}/--no-{name}" if field.default is True else flag(name)
    choices = "|".join(get_args(kinds[0])) if get_origin(kinds[0]) is Literal else None
    default = f" Default: {field.default}." if type(field.default) in (int, float, str) else ""
    text = option.help + default + _SEVERAL[option.several]
    declared = typer.Option(names, metavar=option.metavar or choices, help=text, show_default=False)
    annotation = Annotated[(list[kind] if option.several else kind) | None, declared]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


_own = list(inspect.signature(command).parameters.values())[:-1]
command.__signature__ = inspect.Signature([*map(_parameter, OPTIONS), *_own])  # type: ignore[attr-defined]
