"""`gtfsbench ask`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.options import (
    AsJson,
    Backend,
    BaseUrl,
    EncodingOption,
    KeyVariable,
    ModelName,
    Timeout,
    With,
    print_json,
)
from gtfsbench.errors import InputError
from gtfsbench.terminal import notice

PriceIn = Annotated[float | None, typer.Option(metavar="X", help="Price of a million prompt tokens.")]
PriceOut = Annotated[float | None, typer.Option(metavar="X", help="Price of a million reply tokens.")]
PriceFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Prices by model, as JSON.")]
FixedDate = Annotated[
    str | None, typer.Option("--date", metavar="DATE", help="The service date to use if the question gives none.")
]
RecipeName = Annotated[
    str | None,
    typer.Option(
        "--recipe", metavar="NAME", help="A recipe's name or .toml file. Default: guided for embedded, else assisted."
    ),
]
Now = Annotated[
    str | None,
    typer.Option(
        "--now", metavar="MOMENT", help="The time in the feed's zone that 'now' means, such as 2026-03-10T08:00."
    ),
]


def command(
    words: Annotated[list[str], typer.Argument(metavar="[FEED] QUESTION", help="FEED defaults to the demo feed.")],
    model: ModelName = None,
    base_url: BaseUrl = None,
    key_variable: KeyVariable = None,
    recipe: RecipeName = None,
    with_files: With = None,
    date: FixedDate = None,
    now: Now = None,
    together: Annotated[
        bool, typer.Option("--together", help="If a name matches several stops or routes, use them all.")
    ] = False,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write every row to a .csv, .xlsx, .parquet, .geojson or .html (map) file."),
    ] = None,
    sandbox: Backend = "auto",
    timeout: Timeout = 10.0,
    price_in: PriceIn = None,
    price_out: PriceOut = None,
    prices: PriceFile = None,
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Ask one question in plain language. The answer is the result of a program that the model writes."""
    from contextlib import closing

    from gtfsbench.execute.sandbox import open_sandbox

    if len(words) > 2 or (len(words) == 1 and re.fullmatch(r"\S*[/\\]\S*|.*\.zip", words[0])):
        raise InputError('Give a feed and one question, in quotes: gtfsbench ask feed.zip "How many routes are there?"')
    with open_sandbox(sandbox) as box:
        box.warm("sql")
        from gtfsbench.ask.conversation import Conversation
        from gtfsbench.ask.output.files import check_format, save_rows
        from gtfsbench.cli.terminal.answer import show_answer
        from gtfsbench.feed.loading.load import load_feed
        from gtfsbench.feed.own_data import with_tables
        from gtfsbench.grounding.names import Ambiguous, refuse, take_all
        from gtfsbench.models.prices import find_prices

        if save:
            check_format(save)
        feed = with_tables(load_feed(words[0] if len(words) == 2 else None, encoding=encoding), with_files)
        for text in feed.new_notices:
            notice(text)
        talk = Conversation(
            feed,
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
            try:
                answer = talk.answer(talk.understand(words[-1], take_all if together else refuse))
            except Ambiguous as error:
                if not as_json:
                    raise
                notice(f"Error: {error}")
                candidates = [match.model_dump() for match in error.candidates]
                print_json({"status": "ambiguous", "error": str(error), "candidates": candidates})
                raise typer.Exit(2) from None
            if save and answer.status == "ok":
                save_rows(talk.index, talk.fetch_all_rows(answer), save)
            elif save:
                notice(f"{save} was not written, as there is no result.")
            answer = talk.fetch_all_rows(answer) if as_json else answer
    if as_json:
        print_json({"answer": answer.value, **answer.model_dump(mode="json", exclude={"follows_up", "truncated"})})
    else:
        show_answer(answer)
    if answer.status not in ("ok", "no-service"):
        raise typer.Exit(1)
