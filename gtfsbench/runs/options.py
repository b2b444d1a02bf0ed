"""Every option of a run, declared once. The command, the Python API and study files are all built from these."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, JsonValue

from gtfsbench.errors import InputError
from gtfsbench.record import Record

_PS, _MCQ = ("ps",), ("mcq",)


@dataclass(frozen=True)
class Option:
    """How users give the field that it annotates."""

    help: str
    metavar: str | None = None
    # Several values make a run each, are paired with the models in order, or are all used together.
    several: Literal["sweep", "pair", "together"] | None = None
    modes: tuple[str, ...] = ("ps", "zs", "mcq")  # any other refuses it, so that no run claims what it did not do
    least: float | None = None
    most: float | None = None


def flag(name: str) -> str:
    """The option's name on the command line."""
    return "--param" if name == "params" else f"--{name.replace('_', '-')}"


def _read_parts(given: Any) -> Any:
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, list | tuple):
        return given
    return sorted({part.strip() for text in texts for part in str(text).split(",")})


def _read_shard(given: Any) -> Any:
    if isinstance(given, str):
        if not (match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", given)):
            raise InputError(f"--shard takes I/N, such as 1/3, and not '{given}'.")
        return int(match[1]), int(match[2])
    return given


def _read_moment(given: Any) -> Any:
    if given is None:
        return None
    from gtfsbench.grounding.calendar import read_moment

    moment = read_moment(str(given))
    if moment.tzinfo:
        raise InputError("--now is on the feed's own clock. Give it without a time zone.")
    return moment.isoformat()


def read_params(given: Any) -> dict[str, Any]:
    """Body fields from a table, or from texts like `top_p=0.9`. A plain word needs no quotes."""
    if isinstance(given, dict):
        return given
    params: dict[str, Any] = {}
    for item in given if isinstance(given, list | tuple) else [given]:
        key, equals, text = (part.strip() for part in str(item).partition("="))
        if not (key and equals):
            raise InputError("--param takes KEY=JSON, such as top_p=0.9.")
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            if not re.fullmatch(r"(?!(?:True|False|None)$)[^\W\d][\w./:-]*", text):
                raise InputError(
                    f'The value of --param {key} is not JSON. Write it like 0.9, true or \'{{"a": "b"}}\'.'
                ) from None
            value = text
        if key in params and params[key] != value:
            raise InputError(f"--param {key} has two values. Keep one, or compare them in a study file.")
        params[key] = value
    return params


class Settings(Record):
    """The options that decide a run's results. They are stored in `run.json`, so no default here may change."""

    mode: Annotated[
        Literal["ps", "zs", "mcq"], Option("Program synthesis, zero-shot or multiple choice.", several="sweep")
    ]
    set: Annotated[str, Option("Default: gtfs-queries, or gtfs-spec for mcq.", "NAME|FILE", "sweep")]
    model: Annotated[
        str,
        Option(
            "local, local:NAME-OR-PATH, hf:NAME-OR-PATH, baseline:..., replay:FILE, or a model's name at the "
            "endpoint. Default: $GTFSBENCH_MODEL, or local.",
            "MODEL",
            "sweep",
        ),
    ]
    base_url: Annotated[
        str | None, Option("An OpenAI-compatible endpoint. Default: $OPENAI_BASE_URL.", "URL", "pair")
    ] = None
    feed: Annotated[
        str | None, Option("A zip, a folder or a URL. Default: the demo feed.", "FEED", "sweep", ("ps", "zs"))
    ] = None
    recipe: Annotated[
        str | None,
        Option(
            "ps: assisted (default), paper, agent, guided, or your own FILE.toml. mcq: plain (default), cot, workflow.",
            "NAME",
            "sweep",
            ("ps", "mcq"),
        ),
    ] = None
    language: Annotated[
        Literal["sql", "python"] | None, Option("ps. Default: python for paper, or else sql.", None, "sweep", _PS)
    ] = None
    shots: Annotated[int | None, Option("Worked examples in each prompt.", "N", "sweep", ("ps", "mcq"), least=0)] = None
    gold: Annotated[
        Literal["audited", "published"], Option("Our checked answers, or the authors' own.", several="sweep")
    ] = "audited"
    budget: Annotated[
        int | None, Option("Trim the feed so that a zero-shot prompt fits.", "TOKENS", "sweep", ("ps", "zs"), least=1)
    ] = None
    limit: Annotated[int | None, Option("Ask a sample, spread over categories.", "N", least=1)] = None
    seed: Annotated[int, Option("The same seed makes the same choices.", "N", "sweep")] = 0
    augment: Annotated[bool, Option('mcq: add "None of these" variants.', modes=_MCQ)] = False
    rotate: Annotated[bool, Option("mcq: add variants with the options rotated.", modes=_MCQ)] = False
    logprobs: Annotated[bool, Option("mcq: choose by log-probability.", modes=_MCQ)] = False
    style: Annotated[
        Literal["auto", "chat", "completion"], Option("mcq: how a prompt is sent.", None, "sweep", _MCQ)
    ] = "auto"
    teacher: Annotated[str | None, Option("mcq: writes the reasoning of cot examples.", "MODEL", modes=_MCQ)] = None
    selector: Annotated[
        Literal["random", "centroid"] | None, Option("mcq: how examples are chosen.", None, "sweep", _MCQ)
    ] = None
    temperature: Annotated[float | None, Option("Default: the recipe's.", "X", "sweep", least=0, most=2)] = None
    max_tokens: Annotated[
        int | None,
        Option("Of a reply, reasoning included. Default: the recipe's, plus room to reason.", "N", "sweep", least=1),
    ] = None
    without: Annotated[
        tuple[str, ...],
        BeforeValidator(_read_parts),
        Option("Switch off card, names, examples or repair in assisted; fallback in guided.", "PART", "together", _PS),
    ] = ()
    robust: Annotated[int, Option("ps: check right programs on N altered feeds.", "N", modes=_PS, least=0)] = 0
    timeout: Annotated[float, Option("Seconds that a program may take.", "S", least=0.01)] = 10.0
    shard: Annotated[
        tuple[int, int] | None, BeforeValidator(_read_shard), Option("Ask only the I-th of N shares, from 1.", "I/N")
    ] = None
    repeats: Annotated[int, Option("Ask each question N times.", "N", least=1, most=1000)] = 1
    params: Annotated[
        dict[str, JsonValue],
        BeforeValidator(read_params),
        Option("A further field of each request to an endpoint.", "KEY=JSON", "together"),
    ] = {}
    reasoning_effort: Annotated[str | None, Option("Sent to the endpoint: low, high, ...", "LEVEL", "sweep")] = None
    tables: Annotated[
        Literal["views", "raw"], Option("ps: raw gives programs only the published tables.", None, "sweep", _PS)
    ] = "views"
    now: Annotated[
        str | None,
        BeforeValidator(_read_moment),
        Option('ps: the moment from which "tomorrow" counts, where a question gives none.', "MOMENT", "sweep", _PS),
    ] = None

    @property
    def body_fields(self) -> dict[str, JsonValue]:
        """What each request to an endpoint carries beyond our own fields."""
        return self.params | ({"reasoning_effort": self.reasoning_effort} if self.reasoning_effort else {})


class Controls(Record):
    """The options that leave a run's results alone, and so may change when it is resumed."""

    name: Annotated[str | None, Option("What reports call the run.", "TEXT", "pair")] = None
    key_variable: Annotated[
        str | None, Option("The variable that holds the endpoint's key. Default: OPENAI_API_KEY.", "NAME", "pair")
    ] = None
    sandbox: Annotated[Literal["auto", "docker", "local"], Option("Where programs run.")] = "auto"
    concurrency: Annotated[int | None, Option("Questions at a time. Default: 16 at an endpoint.", "N", least=1)] = None
    attempts: Annotated[int, Option("Tries at a request that fails for a passing reason.", "N", least=1)] = 6
    request_timeout: Annotated[
        float | None,
        Option(
            "Seconds that a request may take. Default: 600, plus 1 for every 10 tokens of its cap.", "S", least=0.01
        ),
    ] = None
    cache: Annotated[bool, Option("Reuse replies from earlier runs.")] = True
    batch: Annotated[bool, Option("Send the run through the endpoint's Batch API.")] = False
    price_in: Annotated[float | None, Option("Price of a million prompt tokens.", "X", "pair")] = None
    price_out: Annotated[float | None, Option("Price of a million reply tokens.", "X", "pair")] = None
    price_cached: Annotated[
        float | None, Option("Price of a million prompt tokens that the server had cached.", "X", "pair")
    ] = None
    prices: Annotated[Path | None, Option("Prices by model, as JSON.", "FILE")] = None
    max_cost: Annotated[float | None, Option("Stop before the run or sweep costs more.", "X", least=0)] = None
    out: Annotated[
        Path | None, Option("The run's folder, or the parent of a sweep's. Default: under runs/.", "DIR")
    ] = None


FIELDS = Settings.model_fields | Controls.model_fields
OPTIONS = {name: next(each for each in field.metadata if isinstance(each, Option)) for name, field in FIELDS.items()}
