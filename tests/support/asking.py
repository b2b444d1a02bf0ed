"""Question files and runs for tests."""

import json

from scripted import prompt_of


def question_file(folder, *questions, name="questions.jsonl"):
    path = folder / name
    path.write_text("".join(json.dumps(question) + "\n" for question in questions), encoding="utf-8")
    return path


def sql(text):
    return {"language": "sql", "text": text}


def replies(script):
    """A script that picks its reply by a word of the last turn."""
    return lambda body: next(
        reply for word, reply in script.items() if word in prompt_of({**body, "messages": body["messages"][-1:]})
    )


def lines(run, name="results.jsonl"):
    return [json.loads(line) for line in (run / name).read_text(encoding="utf-8").splitlines()]
