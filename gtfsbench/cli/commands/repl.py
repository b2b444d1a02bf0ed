"""`gtfsbench repl`."""

from typing import Any

import typer

from gtfsbench.cli.conversation_options import open_conversation, with_conversation_options
from gtfsbench.cli.options import FeedArgument


@with_conversation_options
def command(feed: FeedArgument = None, **options: Any) -> None:
    """Explore a feed in plain language, SQL or Python. The model loads only when a question needs it."""
    with open_conversation(feed, **options) as talk:
        from gtfsbench.cli.repl.loop import converse

        raise typer.Exit(converse(talk, options["prices"]))
