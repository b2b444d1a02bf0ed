"""`gtfsbench repl`."""

import typer

from gtfsbench.cli.commands.ask import FixedDate, Now, PriceFile, PriceIn, PriceOut, RecipeName
from gtfsbench.cli.options import Backend, BaseUrl, EncodingOption, FeedArgument, KeyVariable, ModelName, Timeout, With


def command(
    feed: FeedArgument = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    key_variable: KeyVariable = None,
    recipe: RecipeName = None,
    with_files: With = None,
    date: FixedDate = None,
    now: Now = None,
    sandbox: Backend = "auto",
    timeout: Timeout = 10.0,
    price_in: PriceIn = None,
    price_out: PriceOut = None,
    prices: PriceFile = None,
    encoding: EncodingOption = None,
) -> None:
    """Explore a feed in plain language, SQL or Python. The model loads only when a question needs it."""
    from contextlib import closing

    from gtfsbench.execute.sandbox import open_sandbox

    with open_sandbox(sandbox) as box:
        box.warm("sql")
        from gtfsbench.ask.conversation import Conversation
        from gtfsbench.cli.repl.loop import converse
        from gtfsbench.feed.loading.load import load_feed
        from gtfsbench.feed.own_data import with_tables
        from gtfsbench.models.prices import find_prices

        loaded = with_tables(load_feed(feed, encoding=encoding), with_files)
        box.warm("sql", loaded)
        talk = Conversation(
            loaded,
            box,
            model=model,
            base_url=base_url,
            key_variable=key_variable,
            timeout=timeout,
            recipe=recipe,
            now=now,
        )
        talk.prices = find_prices(talk.model_name, price_in=price_in, price_out=price_out, file=prices)
        with closing(talk):
            talk.fix_date(date)
            status = converse(talk, prices)
    raise typer.Exit(status)
