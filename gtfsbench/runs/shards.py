"""Open the runs that a user names, and join the shards of each run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.record import digest
from gtfsbench.runs.folder import Run
from gtfsbench.runs.records import Result, joined_names


class JoinedRun(Run):
    """Several shards, read as one run."""

    def __init__(self, parts: Sequence[Run]) -> None:
        super().__init__(min(parts, key=_shard).path)
        self.parts = sorted(parts, key=_shard)
        infos = [part.info for part in self.parts]
        notices = [notice for info in infos for notice in info.notices]
        if len({info.fingerprints.get("model") for info in infos}) > 1:
            notices.append("The shards asked a model of this name at different endpoints.")
        libraries = dict.fromkeys(name for info in infos for name in info.libraries)
        changes = {
            "settings": self.info.settings.model_copy(update={"shard": None}),
            "planned": sum(info.planned for info in infos),
            "sandbox": joined_names(info.sandbox for info in infos) or None,
            "libraries": {name: joined_names(info.libraries.get(name) for info in infos) for name in libraries},
            "served_models": tuple(sorted({name for info in infos for name in info.served_models})),
            "reply_dates": tuple(sorted({day for info in infos for day in info.reply_dates})),
            "notices": tuple(dict.fromkeys(notices)),
        }
        self.info = self.info.model_copy(update=changes)

    def results(self, *, attempts: bool = True) -> Iterator[Result]:
        for part in self.parts:
            yield from part.results(attempts=attempts)


def missing_shards(run: Run) -> list[str]:
    """List the missing shards, such as `2/4`. A long range is named by its ends."""
    present = [_shard(part) for part in run.parts]
    count, missing = present[0][1], []
    numbers = [0, *(number for number, _ in present), count + 1]
    for before, after in pairwise(numbers):
        gap = range(before + 1, after)
        missing += [f"{gap[0]}/{count} to {gap[-1]}/{count}"] if len(gap) > 5 else [f"{n}/{count}" for n in gap]
    return missing


def open_runs(paths: Sequence[str | Path]) -> list[Run]:
    """Open runs in the order given. A path is a run, or a folder of runs such as a sweep's."""
    folders: dict[Path, Path] = {}
    for path in map(Path, paths):
        inside = [] if (path / "run.json").exists() else sorted(file.parent for file in path.glob("*/run.json"))
        for folder in inside or [path]:
            folders.setdefault(folder.resolve(), folder)
    runs = [Run(folder) for folder in folders.values()]
    joined = [each for group in _grouped(runs, by_endpoint=False) for each in _join(group)]
    return sorted(joined, key=lambda run: min(map(runs.index, run.parts)))


def _join(group: list[Run]) -> list[Run]:
    groups = _grouped(group, by_endpoint=True) if _repeated(group) else [group]
    for each in groups:
        if pair := _repeated(each):
            raise InputError(f"{pair[0].path} and {pair[1].path} are the same shard of one run. Give only one.")
    return [JoinedRun(each) if len(each) > 1 else each[0] for each in groups]


def _grouped(runs: Sequence[Run], *, by_endpoint: bool) -> list[list[Run]]:
    """Group the shards of each run. Paths are ignored, and so are servers unless `by_endpoint` is set."""
    groups: defaultdict[object, list[Run]] = defaultdict(list)
    for run in runs:
        settings, fingerprints = run.info.settings, dict(run.info.fingerprints)
        if not by_endpoint and fingerprints.get("model", "").startswith(f"{settings.model} at "):
            del fingerprints["model"]
        same = settings.model_dump(exclude={"shard", "base_url", "feed", "set"})
        groups[digest([same, fingerprints, settings.shard[1]]) if settings.shard else run].append(run)
    return list(groups.values())


def _repeated(group: Sequence[Run]) -> tuple[Run, Run] | None:
    first: dict[tuple[int, int], Run] = {}
    return next(((first[_shard(run)], run) for run in group if first.setdefault(_shard(run), run) is not run), None)


def _shard(run: Run) -> tuple[int, int]:
    return run.info.settings.shard or (1, 1)
