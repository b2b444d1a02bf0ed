"""The options that `ask` and `repl` share, and the conversation that they open."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gtfsbench.cli.options import Backend, BaseUrl, EncodingOption, KeyVariable, ModelName, Timeout, With
from gtfsbench.terminal import notice

if TYPE_CHECKING:
    from gtfsbench.ask.conversation import Conversation


@contextmanager
def open_conversation(
    source: str | None,
    *,
    model: ModelName = None,
    base_url: BaseUrl = None,
    key_variable: KeyVariable = None,
    recipe: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A recipe's name or .toml file. Default: guided for embedded, else assisted."
        ),
    ] = None,
    with_files: With = None,
    date: Annotated[
        str | None, typer.Option("--date", metavar="DATE", help="The service date to use if the question gives none.")
    ] = None,
    now: Annotated[
        str | None,
        typer.Option(metavar="MOMENT", help="The time in the feed's zone that 'now' means, such as 2026-03-10T08:00."),
    ] = None,
    sandbox: Backend = "auto",
    timeout: Timeout = 10.0,
    price_in: Annotated[float | None, typer.Option(metavar="X", help="Price of a million prompt tokens.")] = None,
    price_out: Annotated[float | None, typer.Option(metavar="X", help="Price of a million reply tokens.")] = None,
    prices: Annotated[Path | None, typer.Option(metavar="FILE", help="Prices by model, as JSON.")] = None,
    encoding: EncodingOption = None,
) -> Iterator["Conversation"]:
    """Load a feed and start its sandbox. Both the sandbox and the model are released at the end."""
    from gtfsbench.execute.sandbox import open_sandbox

    with open_sandbox(sandbox) as box:
        box.warm("sql")  # the worker starts while the rest is imported
        from gtfsbench.ask.conversation import Conversation
        from gtfsbench.feed.loading.load import load_feed
        from gtfsbench.feed.own_data import with_tables
        from gtfsbench.models.prices import find_prices

        feed = with_tables(load_feed(source, encoding=encoding), with_files)
        box.warm("sql", feed)
        for text in feed.new_notices:
            notice(text)
        talk = Conversation(
            feed, box, model=model, base_url=base_url, key_variable=key_variable, timeout=timeout, now=now
        )
        with closing(talk):
            if recipe:
                talk.use_recipe(recipe)
            talk.prices = find_prices(talk.model_name, price_in=price_in, price_out=price_out, file=prices)
            talk.fix_date(date)
            yield talk


def with_conversation_options(command: Callable[..., None]) -> Callable[..., None]:
    """Tell Typer that a command's `**options` are those of `open_conversation`."""
    *own, _ = inspect.signature(command).parameters.values()
    _, *shared = inspect.signature(open_conversation).parameters.values()
    command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    return command
