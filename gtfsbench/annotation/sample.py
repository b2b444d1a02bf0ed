"""Draw a seeded sample of failures, in proportion to the failures of each run and each category of question."""

from collections import defaultdict
from collections.abc import Mapping

from gtfsbench.annotation.annotator import Annotator
from gtfsbench.annotation.workload import Item, Workload
from gtfsbench.record import digest
from gtfsbench.runs.annotations import add_sample
from gtfsbench.runs.records import Result

Unit = tuple[Annotator, list[Result]]  # a failure with its identical repeats


def draw_sample(workload: Workload, size: int, seed: int) -> list[Item]:
    """Record a sample in the runs, and return it. Labels play no part, so every annotator gets the same one.

    A larger sample with the same seed contains a smaller one. The order is random, so it does not reveal the runs.
    """
    by_run = {}
    for place, annotator in enumerate(workload.annotators):
        name = digest([seed, place, annotator.run.info.settings.model])
        by_category: defaultdict[str, list[Unit]] = defaultdict(list)
        for group in sorted(annotator.groups, key=lambda group: digest([name, group[0].id])):
            if group[0].outcome != "correct":
                by_category[f"{name} {group[0].category}"].append((annotator, group))
        by_run[name] = _interleaved(by_category)
    drawn = [(annotator, result.id) for annotator, group in _interleaved(by_run)[:size] for result in group]
    for annotator, units in zip(workload.annotators, by_run.values(), strict=True):
        failures = [result.id for _, group in units for result in group]
        add_sample(annotator.run.path, [id for its, id in drawn if its is annotator], failures, seed)
    items = {(item.annotator, item.result.id): item for item in workload.items()}
    drawn.sort(key=lambda key: digest([seed, key[0].run.info.settings.model, key[1], "order"]))
    return [items[key] for key in drawn if key in items]


def _interleaved(strata: Mapping[str, list[Unit]]) -> list[Unit]:
    """Spread each list evenly over one list. A random start gives every unit about the same chance to come early."""
    starts = {name: int(digest(name), 16) / 16**32 for name in strata}
    spaced = [
        ((at + starts[name]) / len(units), unit) for name, units in strata.items() for at, unit in enumerate(units)
    ]
    return [unit for _, unit in sorted(spaced, key=lambda pair: pair[0])]
