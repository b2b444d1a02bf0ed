"""`gtfsbench cache`."""

from typing import Annotated, Literal

import typer

from gtfsbench.cli.options import AsJson, print_json
from gtfsbench.errors import InputError
from gtfsbench.locations import cache_root
from gtfsbench.terminal import printable

_DAYS = 30


def command(
    action: Annotated[Literal["show", "prune"], typer.Argument(metavar="[show|prune]")] = "show",
    days: Annotated[
        float, typer.Option("--days", metavar="N", min=0, help="Keep what was used in the last N days.")
    ] = _DAYS,
    everything: Annotated[bool, typer.Option("--all", help="Also remove recently used entries.")] = False,
    parts: Annotated[
        list[str] | None,
        typer.Option(
            "--part", metavar="PART", help="feeds, downloads, replies or models. Default: feeds and downloads."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what the cache holds, or prune it. Pruning removes old entries, and feeds that another version loaded."""
    from gtfsbench.cli.cache_contents import CHEAP_PARTS, PARTS, cache_entries, remove_entry
    from gtfsbench.execute.mount import remove_abandoned_mounts

    if unknown := set(parts or ()) - set(PARTS):
        raise InputError(f"The cache has no part called '{min(unknown)}'. Choose among {', '.join(PARTS)}.")
    entries = list(cache_entries())
    stale = [one for one in entries if one.part in (parts or CHEAP_PARTS) and (everything or one.is_stale(days))]
    if action == "prune":
        remove_abandoned_mounts()
        stale = [entry for entry in stale if remove_entry(entry)]
        entries = list(cache_entries())
    sizes = {part: sum(entry.size for entry in entries if entry.part == part) for part in PARTS}
    freed = sum(entry.size for entry in stale)
    if as_json:
        key = "removed_bytes" if action == "prune" else "prunable_bytes"
        print_json({"folder": str(cache_root()), "bytes": sum(sizes.values()), "parts": sizes, key: freed})
        return
    print(printable(cache_root()))
    for part, size in sizes.items():
        print(f"  {part:<10}{size / 1e6:>10,.1f} MB")
    print(f"{'Removed' if action == 'prune' else 'Pruning would remove'} {freed / 1e6:,.1f} MB.")
