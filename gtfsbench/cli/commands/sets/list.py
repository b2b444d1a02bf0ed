"""`gtfsbench sets list`."""

from gtfsbench.cli.options import AsJson, print_json


def command(as_json: AsJson = False) -> None:
    """List the question sets, and say which are on this machine."""
    from gtfsbench.sets.catalogue import CATALOGUE, official_paths
    from gtfsbench.sets.official.fetch import find_official

    rows = []
    for name, listing in CATALOGUE.items():
        state = "bundled"
        if listing.folder:
            found = [find_official(listing.folder, path) for path in official_paths(name)]
            state = "present" if all(found) else "partly present" if any(found) else "not fetched"
        rows.append({"name": name, **listing.model_dump(mode="json"), "state": state})
    if as_json:
        print_json(rows)
        return
    for row in rows:
        print(f"{row['name']:<20}{', '.join(row['modes']):<9}{row['state']:<16}{row['summary']}")
        if row["parts"]:
            print(f"{'':<45}After a slash: {row['parts']}")
