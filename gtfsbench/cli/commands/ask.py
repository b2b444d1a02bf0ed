"""`gtfsbench ask`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from gtfsbench.cli.conversation_options import open_conversation, with_conversation_options
from gtfsbench.cli.options import AsJson, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import notice


@with_conversation_options
def command(
    words: Annotated[list[str], typer.Argument(metavar="[FEED] QUESTION", help="FEED defaults to the demo feed.")],
    together: Annotated[bool, typer.Option("--together", help="Use all matches of an ambiguous name.")] = False,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write every row to a .csv, .xlsx, .parquet, .geojson or .html (map) file."),
    ] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Ask one question in plain language. The answer is the result of a program that the model writes."""
    if len(words) > 2 or (len(words) == 1 and re.fullmatch(r"\S*[/\\]\S*|.*\.zip", words[0])):
        raise InputError('Give a feed and one question, in quotes: gtfsbench ask feed.zip "How many routes are there?"')
    feed = words[0] if len(words) == 2 else None
    with open_conversation(feed, **options) as talk:
        from gtfsbench.ask.output.files import check_format, save_rows
        from gtfsbench.cli.terminal.answer import show_answer
        from gtfsbench.grounding.names import Ambiguous, refuse, take_all

        if save:
            check_format(save, [feed, *(options["with_files"] or ())])
        try:
            answer = talk.answer(talk.understand(words[-1], take_all if together else refuse))
        except Ambiguous as error:
            notice(f"Error: {error}")
            if as_json:
                candidates = [match.model_dump() for match in error.candidates]
                print_json({"status": "ambiguous", "error": str(error), "candidates": candidates})
            raise typer.Exit(2) from None
        whole = talk.fetch_all_rows(answer) if as_json or save else answer
        if save and answer.status == "ok":
            notice(f"Wrote {save}: {save_rows(talk.index, whole, save)}.")
        elif save:
            notice(f"{save} was not written, as there is no result.")
    if as_json:
        print_json({"answer": whole.value, **whole.model_dump(mode="json", exclude={"follows_up", "truncated"})})
    else:
        show_answer(answer)
    if answer.status not in ("ok", "no-service"):
        raise typer.Exit(1)
