"""The REPL's commands that ask and run, and those that set how."""

from contextlib import nullcontext

from gtfsbench.ask.evidence import describe_day
from gtfsbench.cli.repl.session import Session
from gtfsbench.cli.terminal.answer import say
from gtfsbench.errors import InputError
from gtfsbench.execute.program import Language, Program
from gtfsbench.models.prices import find_prices
from gtfsbench.terminal import console


def ask(session: Session, question: str) -> None:
    """Put a question to the model, and show the answer."""
    session.last = None  # or a question that fails would leave an older result for /save
    understood = session.talk.understand(question, session.choose)
    if understood.resolved.text != question:
        say(f"Asking: {understood.resolved.text}", "dim")
    session.talk.open_model()  # a first use shows its own progress
    waiting = console(stderr=True).status("Asking the model. Ctrl-C cancels.")
    with waiting if session.lines.interactive else nullcontext():
        answer = session.talk.answer(understood)
    session.show(answer, program=True)


def run(language: Language, session: Session, text: str) -> None:
    """Run a program, from the line or from the editor."""
    if text := (text or session.lines.program(language)).strip():
        session.last = None
        session.show(session.talk.run(Program(language=language, text=text)))


def edit(session: Session, text: str) -> None:
    """Change the last program, and run it again."""
    last = session.last
    if last is None or last.program is None:
        raise InputError("There is no program to edit yet.")
    text = text or session.lines.program(last.program.language, last.program.text.strip())
    if text.strip():
        session.last = None
        program = Program(language=last.program.language, text=text.strip())
        session.show(session.talk.amend(last, program), title=session.title)


def date(session: Session, words: str) -> None:
    """Show, fix or clear the service date."""
    talk = session.talk
    if words:
        talk.fix_date(None if words.lower() in ("off", "none") else words)
    say(str(describe_day(talk.index, talk.date)) if talk.date else "No date is fixed.")


def model(session: Session, name: str) -> None:
    """Show or change the model."""
    if name:
        session.talk.use_model(name, find_prices(name, file=session.price_file))
    say(f"The model is {session.talk.model_name}. It loads when a question needs it.")


def recipe(session: Session, name: str) -> None:
    """Show or change the recipe."""
    if name:
        session.talk.use_recipe(name)
    say(f"The recipe is {session.talk.recipe}.")


def reset(session: Session, _: str) -> None:
    """Start the conversation afresh."""
    session.talk.reset()
    session.last = None
    say("Earlier questions, Python's variables and the fixed date are forgotten.")
