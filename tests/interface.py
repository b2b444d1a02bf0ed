"""The public interface as data. `python tests/interface.py FILE` records that of the gtfsbench which it imports."""

import inspect
import json
import sys
from pathlib import Path

import typer.main

import gtfsbench
from gtfsbench.cli.main import build_app

# A value on the demo feed for each parameter that a macro requires.
ARGUMENTS = {
    **dict.fromkeys(("place", "origin", "words"), "'Central Station'"),
    **dict.fromkeys(("lat", "lon", "lat1", "lon1", "lat2", "lon2", "seconds"), "1"),
    "destination": "'Airport'",
    "route": "'1'",
    "day": "'2026-03-10'",
    "clock": "'07:00'",
}


def commands(command=None, path=""):
    """By command: its arguments in order, and for each option whether it is a flag and whether it is required."""
    command = command or typer.main.get_command(build_app())
    if hasattr(command, "commands"):
        return {k: v for name, sub in command.commands.items() for k, v in commands(sub, f"{path} {name}").items()}
    options = [param for param in command.params if param.opts[0].startswith("-")]
    return {
        path.strip(): {
            "arguments": [param.required for param in command.params if param not in options],
            "options": {
                name: {"flag": option.is_flag, "required": option.required, "multiple": option.multiple}
                for option in options
                for name in (*option.opts, *option.secondary_opts)
            },
        }
    }


def parameters(function):
    # A record's signature is `**data` until its first use.
    if fields := getattr(function, "model_fields", None):
        return [{"name": name, "kind": "KEYWORD_ONLY", "required": each.is_required()} for name, each in fields.items()]
    return [
        {"name": each.name, "kind": each.kind.name, "required": each.default is each.empty}
        for each in inspect.signature(function).parameters.values()
    ]


def python_names():
    """Each public name and member, with its parameters where it can be called."""
    found = {}
    for name in gtfsbench.__all__:
        thing = getattr(gtfsbench, name)
        is_plain_error = inspect.isclass(thing) and issubclass(thing, Exception)
        found[name] = None if is_plain_error else parameters(thing)
        for home in getattr(thing, "__mro__", ()):
            if home.__module__.startswith("gtfsbench"):
                for member in {*vars(home), *vars(home).get("__annotations__", ())}:
                    if not member.startswith(("_", "model_")):
                        value = getattr(thing, member, None)
                        found[f"{name}.{member}"] = parameters(value) if inspect.isfunction(value) else None
    return found


def columns(feed, relation):
    return feed.sql(f"SELECT column_name FROM (DESCRIBE FROM {relation})")["column_name"].tolist()


def relations(feed):
    """The columns of each table and view, and the parameters and columns of each macro."""
    names = feed.sql("SELECT table_name FROM information_schema.tables WHERE table_schema = 'main'")["table_name"]
    found = {name: {"columns": columns(feed, name)} for name in names}
    macros = feed.sql(
        "SELECT function_name, function_type, array_to_string(parameters, ',') FROM duckdb_functions() "
        "WHERE NOT internal AND schema_name = 'main'"
    )
    for name, kind, joined in macros.itertuples(index=False):
        call = f"{name}({', '.join(ARGUMENTS[each] for each in joined.split(',') if each in ARGUMENTS)})"
        found[name] = {"parameters": joined.split(","), "call": call}
        found[name] |= {"columns": columns(feed, call)} if kind == "table_macro" else {}
    return found


def one_line_each(sections):
    """JSON with a line for each command, name and relation."""
    lines = {
        section: ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in sorted(entries.items()))
        for section, entries in sections.items()
    }
    return "{" + ",\n".join(f'"{section}": {{\n{text}\n}}' for section, text in lines.items()) + "}\n"


if __name__ == "__main__":
    with gtfsbench.Feed(sandbox="local") as demo:
        interface = {"commands": commands(), "python": python_names(), "relations": relations(demo)}
    Path(sys.argv[1]).write_text(one_line_each(interface), encoding="utf-8")
