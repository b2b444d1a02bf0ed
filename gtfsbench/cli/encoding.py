"""The option `--encoding`, which every command that reads a user's file has."""

import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any

import typer

EncodingOption = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="Encoding of files that are not UTF-8, such as cp1250."),
]


def with_encoding(command: Callable[..., None]) -> Callable[..., None]:
    """Add the option to a command. Its value goes to the one place where bytes become text."""
    if "encoding" in inspect.signature(command).parameters:
        return command

    def run(*, encoding: str | None, **options: Any) -> None:
        if encoding:
            os.environ["GTFSBENCH_ENCODING"] = encoding
        command(**options)

    added = inspect.Parameter("encoding", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=EncodingOption)
    signature = inspect.signature(command, eval_str=True)
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), added])  # type: ignore[attr-defined]
    run.__annotations__ = {name: parameter.annotation for name, parameter in inspect.signature(run).parameters.items()}
    run.__doc__ = command.__doc__
    return run
