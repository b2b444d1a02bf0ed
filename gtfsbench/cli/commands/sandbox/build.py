from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, print_json
from gtfsbench.errors import GtfsbenchError


def command(
    base: Annotated[
        str | None, typer.Option("--base", metavar="IMAGE", help="An image with python3. Default: python:3.x-slim.")
    ] = None,
    wheels: Annotated[
        Path | None, typer.Option("--wheels", metavar="DIR", help="Install from these wheels, with no network.")
    ] = None,
    list_only: Annotated[
        bool, typer.Option("--requirements", help="Only list the packages that --wheels must hold.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Build the Docker image that programs run in."""
    from gtfsbench.execute.engine import connect
    from gtfsbench.execute.image import build_image, requirements, requirements_text

    if list_only:
        found, text = {}, requirements_text().rstrip()
    else:
        try:
            client = connect()
        except GtfsbenchError as error:
            raise GtfsbenchError(f"{error}. Start Docker; or use --sandbox local, which needs no image.") from None
        image = build_image(client, base, wheels)
        found, text = {"image": image}, f"Built {image}."
    if as_json:
        print_json({**found, "requirements": requirements()})
    else:
        print(text)
