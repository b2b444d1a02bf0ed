"""How often the suggested error category is the one that the authors of "ChatGPT for GTFS" gave.

python benchmarks/suggestions.py

Their workbook has a category for each of GPT-3.5-Turbo's 29 failed programs (Devunuri, Qiam and Lehe; MIT licence).
These are a test set: do not change a rule to suit them.
"""

from collections import Counter

from gtfsbench.annotation.suggest import suggest
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.models.exchange import Reply, Request
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.modes.ps.recipe import program_in
from gtfsbench.runs.results import graded
from gtfsbench.sets.official.replies import read_replies
from gtfsbench.sets.official.retrieval import read_retrieval
from gtfsbench.sets.question import Question

# Their fourth category, "Import Error", is none of ours, so no suggestion can match it.
OURS = {"Attribute Mapping": "attribute-mapping", "Logic Error": "logic", "Data Structure": "data-structure"}


def compared() -> list[tuple[str, str | None]]:
    """For each failure, the authors' category and the suggested one."""
    question_set = read_retrieval(audited=False)
    by_text = {question.question: question for question in question_set.questions}
    feed = load_feed(question_set.feed)
    index, pairs = FeedIndex(feed), []
    with open_sandbox("local") as sandbox:
        for each in (each for each in read_replies("ps") if each.explanation):
            # A question that was later reworded has no reference and no answer here.
            question = by_text.get(each.question) or Question(id="reworded", question=each.question, answer="")
            reply = Reply(text=each.reply)
            program = program_in(reply)
            execution = sandbox.run(program, feed=feed) if program else None
            attempt = Attempt(request=Request(messages=()), reply=reply, program=program, execution=execution)
            result = graded("ps", question, Solution(attempts=(attempt,)))
            pairs.append((OURS.get(each.explanation, each.explanation), suggest(result, index).category))
    return pairs


def main() -> None:
    """Print the agreement, that of the trivial rule, and the count of each pair of categories."""
    pairs = compared()
    commonest, trivial = Counter(theirs for theirs, _ in pairs).most_common(1)[0]
    print(f"The suggestion is the authors' category for {sum(a == b for a, b in pairs)} of {len(pairs)} failures.")
    print(f"Always suggesting {commonest} matches {trivial}.")
    for (theirs, ours), count in Counter(pairs).most_common():
        print(f"{count:3}  authors: {theirs:18} suggested: {ours}")


if __name__ == "__main__":
    main()
