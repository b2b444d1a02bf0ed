from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, print_json
from gtfsbench.errors import GtfsbenchError
from gtfsbench.terminal import notice


def command(
    keep_current: Annotated[
        bool, typer.Option("--keep-current", help="Keep the images that this installation uses.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Remove the sandbox's images, and leftover containers and files."""
    from gtfsbench.execute.clean import remove_images, remove_strays
    from gtfsbench.execute.engine import connect, engine_errors
    from gtfsbench.execute.image import current_tags
    from gtfsbench.execute.mount import remove_abandoned_mounts

    folders = remove_abandoned_mounts()
    containers: list[str] = []
    images: list[str] = []
    in_use: list[str] = []
    try:
        client = connect()
    except GtfsbenchError as error:
        notice(f"{error}, so no image or container was looked for.")
    else:
        with engine_errors("The engine could not be cleaned"):
            containers = remove_strays(client)
            images, in_use = remove_images(client, current_tags() if keep_current else ())
    if as_json:
        print_json({"images": images, "containers": containers, "folders": folders, "images_in_use": in_use})
        return
    print(f"Removed: images {len(images)}, stray containers {len(containers)}, stray folders {folders}.")
    for name in in_use:
        print(f"Kept {name}, which is in use.")
