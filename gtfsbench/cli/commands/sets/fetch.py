"""`gtfsbench sets fetch`."""

from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import notice, printable


def command(
    name: Annotated[str, typer.Argument(metavar="SET", help="An official set, or a part of one.")],
    accept_terms: Annotated[bool, typer.Option("--accept-terms", help="Confirm that you accept its licence.")] = False,
    as_json: AsJson = False,
) -> None:
    """Download an official set, and check its hashes. Files that are already there are kept."""
    from gtfsbench.sets.catalogue import CATALOGUE, official_paths, split_name
    from gtfsbench.sets.official.fetch import blob_id, find_official, official_file, origins

    family = split_name(name)[0]
    if not family or not (folder := CATALOGUE[family].folder):
        official = ", ".join(other for other, listing in CATALOGUE.items() if listing.folder)
        raise InputError(f"'{name}' is not an official set. Choose from: {official}.")
    origin, paths = origins()[folder], official_paths(name)
    absent = [path for path in paths if not find_official(folder, path)]
    notice(origin.credit)
    if origin.terms and origin.licence_file and absent and not accept_terms:
        notice(f"\n{origin.terms}\n")
        notice(official_file(folder, origin.licence_file).read_text(encoding="utf-8", errors="replace"))
        raise InputError(f"If you accept these terms, run: gtfsbench sets fetch {name} --accept-terms")
    files = []
    for path in paths:
        file = official_file(folder, path, accept_terms=accept_terms)
        verified = blob_id(file.read_bytes()) == origin.pins[path][1]
        files.append({"path": str(file), "fetched": path in absent, "verified": verified})
        if not verified:
            notice(f"{file} differs from the pinned file. It is used as it is; remove it to fetch that one.")
    if as_json:
        print_json({"name": name, "files": files})
    else:
        print(printable(f"{name}: fetched {len(absent)} files; {len(paths) - len(absent)} were there already."))
