"""`gtfsbench sets audit`."""

from collections import Counter

import typer

from gtfsbench.cli.commands.sets.argument import SetArgument, chosen_set
from gtfsbench.cli.options import AsJson, Backend, EncodingOption, FeedOption, Gold, Seed, Timeout, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import printable


def command(
    name: SetArgument,
    gold: Gold = "audited",
    feed: FeedOption = None,
    seed: Seed = 0,
    backend: Backend = "auto",
    timeout: Timeout = 60,
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Check a set's answers by running its reference programs. The exit status is 1 if any disagree."""
    from gtfsbench.execute.sandbox import open_sandbox
    from gtfsbench.feed.loading.load import load_feed
    from gtfsbench.sets.official.audit import recheck, recorded_verdicts

    question_set = chosen_set(name, feed, gold=gold, seed=seed, encoding=encoding)
    total = len(question_set.questions)
    verdicts = recorded_verdicts(question_set.name)
    results = []
    if any(question.reference for question in question_set.questions):
        loaded = load_feed(feed or question_set.feed, encoding=encoding) if question_set.uses_feed else None
        with open_sandbox(backend, repeatable=True) as sandbox:
            results = list(recheck(question_set, loaded, sandbox, timeout))
    elif not verdicts:
        raise InputError(f"{question_set.name} has no reference programs. Give a question one under 'reference'.")

    counts = Counter(check.verdict for check in verdicts.values())
    problems = {id_: problem for id_, _, problem in results if problem}
    checked, programs = len(results), sum(count for _, count, _ in results)
    agreed = checked - len(problems)
    if as_json:
        summary = {"name": question_set.name, "total": total, "checked": checked, "agreed": agreed}
        recorded = {id_: {"verdict": check.verdict, "reason": check.reason} for id_, check in verdicts.items()}
        published = {"labelling": "model-labelled", "counts": counts, "verdicts": recorded} if verdicts else None
        print_json(summary | {"programs": programs, "problems": problems, "published": published})
    else:
        lines = [f"{id_}: {c.verdict}. {c.reason}" for id_, c in verdicts.items() if c.verdict != "confirmed"]
        if verdicts:
            tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
            lines += [f"Published answers (model-labelled verdicts): {tally}.", ""]
        lines += [f"{id_}: {problem}" for id_, problem in problems.items()]
        if checked:
            lines.append(f"{agreed} of {checked} answers agree with their {programs} references.")
        if checked < total:
            lines.append(f"{total - checked} questions have no reference program, so nothing ran for them.")
        print(printable("\n".join(lines)))
    if problems:
        raise typer.Exit(1)
