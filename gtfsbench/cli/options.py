"""Arguments and options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
FeedArgument = Annotated[
    str | None, typer.Argument(metavar="FEED", help="A zip, a folder or a URL. Default: the demo feed.")
]
FeedOption = Annotated[
    str | None, typer.Option("--feed", metavar="FEED", help="A zip, a folder or a URL. Default: the demo feed.")
]
Seed = Annotated[int, typer.Option("--seed", help="The random seed.")]
Gold = Annotated[
    Literal["audited", "published"],
    typer.Option("--gold", help="Use our audited answers, or the authors' published ones."),
]
ModelName = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="MODEL",
        envvar="GTFSBENCH_MODEL",
        help="embedded (the default), local, local:NAME-OR-PATH, hf:NAME-OR-PATH, or a model's name at the endpoint.",
    ),
]
BaseUrl = Annotated[
    str | None,
    typer.Option("--base-url", metavar="URL", help="An OpenAI-compatible endpoint. Default: $OPENAI_BASE_URL."),
]
KeyVariable = Annotated[
    str | None,
    typer.Option("--key-variable", metavar="NAME", help="The environment variable that holds the endpoint's key."),
]
Backend = Annotated[Literal["auto", "docker", "local"], typer.Option("--sandbox", help="Where programs run.")]
Timeout = Annotated[float, typer.Option("--timeout", metavar="S", min=0.01, help="A program's time limit, in seconds.")]
EncodingOption = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="The encoding of files that are not UTF-8, such as cp1250."),
]
With = Annotated[
    list[Path] | None,
    typer.Option("--with", metavar="FILE", help="Add a CSV, Excel, Parquet or GeoJSON file as a table. Repeatable."),
]


def print_json(value: object) -> None:
    """Print a value as one line of JSON."""
    print(json.dumps(value, allow_nan=False))
