"""Every option of a run, declared once. The command, the Python API and study files are all built from these."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, JsonValue

from gtfsbench.record import Record
from gtfsbench.runs.options.values import read_now, read_params, read_parts, read_shard

_PS, _MCQ, _ON_A_FEED = ("ps",), ("mcq",), ("ps", "zs")


@dataclass(frozen=True)
class Option:
    """The help text, limits and behaviour of the option whose field it annotates."""

    help: str
    metavar: str | None = None
    # Several values make a run each, are paired with the models in order, or are all used together.
    several: Literal["sweep", "pair", "together"] | None = None
    modes: tuple[str, ...] = ("ps", "zs", "mcq")  # other modes refuse it, so that no run records a setting it ignored
    least: float | None = None
    most: float | None = None


def flag(name: str) -> str:
    """Return the option's name on the command line."""
    return "--param" if name == "params" else f"--{name.replace('_', '-')}"


class Settings(Record):
    """The options that decide a run's results. They are stored in `run.json`, so no default here may change."""

    mode: Annotated[
        Literal["ps", "zs", "mcq"], Option("Program synthesis, zero-shot or multiple choice.", several="sweep")
    ]
    set: Annotated[str, Option("The questions. Default: gtfs-queries, or gtfs-spec for mcq.", "NAME|FILE", "sweep")]
    model: Annotated[
        str,
        Option(
            "embedded, local, local:NAME-OR-PATH, hf:NAME-OR-PATH, baseline:..., replay:FILE, replay:RUN, or a model's "
            "name at the endpoint. Default: $GTFSBENCH_MODEL, or else embedded for ps and local for zs and mcq.",
            "MODEL",
            "sweep",
        ),
    ]
    base_url: Annotated[
        str | None, Option("An OpenAI-compatible endpoint. Default: $OPENAI_BASE_URL.", "URL", "pair")
    ] = None
    feed: Annotated[
        str | None, Option("A zip, a folder or a URL. Default: the demo feed.", "FEED", "sweep", _ON_A_FEED)
    ] = None
    recipe: Annotated[
        str | None,
        Option(
            "ps: guided (the default for embedded), assisted (the default for other models), agent or paper. "
            "zs and mcq: plain (the default) or cot. Any mode: your own FILE.toml.",
            "NAME",
            "sweep",
        ),
    ] = None
    language: Annotated[
        Literal["sql", "python"] | None,
        Option("ps: the language of programs. Default: python for paper, or else sql.", None, "sweep", _PS),
    ] = None
    shots: Annotated[int | None, Option("The number of worked examples in each prompt.", "N", "sweep", least=0)] = None
    gold: Annotated[
        Literal["audited", "published"],
        Option("Grade by our audited answers, or by the authors' published ones.", several="sweep"),
    ] = "audited"
    budget: Annotated[
        int | None,
        Option("Trim the feed to fit a zero-shot prompt of this size.", "TOKENS", "sweep", _ON_A_FEED, least=1),
    ] = None
    limit: Annotated[int | None, Option("Ask N questions, sampled from all categories.", "N", least=1)] = None
    seed: Annotated[int, Option("The random seed for questions and examples.", "N", "sweep")] = 0
    augment: Annotated[bool, Option('mcq: add "None of these" variants.', modes=_MCQ)] = False
    rotate: Annotated[bool, Option("mcq: add variants with the options rotated.", modes=_MCQ)] = False
    logprobs: Annotated[bool, Option("mcq: choose the option by its log-probability.", modes=_MCQ)] = False
    style: Annotated[
        Literal["auto", "chat", "completion"], Option("mcq: send a chat, or a text to continue.", None, "sweep", _MCQ)
    ] = "auto"
    teacher: Annotated[
        str | None, Option("mcq: the model that writes the reasoning of cot examples.", "MODEL", modes=_MCQ)
    ] = None
    selector: Annotated[
        Literal["random", "centroid"] | None, Option("mcq: how examples are chosen.", None, "sweep", _MCQ)
    ] = None
    temperature: Annotated[
        float | None, Option("The sampling temperature. Default: the recipe's.", "X", "sweep", least=0, most=2)
    ] = None
    max_tokens: Annotated[
        int | None,
        Option(
            "A reply's token limit, including reasoning. Default: the recipe's, raised if the model reasons.",
            "N",
            "sweep",
            least=1,
        ),
    ] = None
    without: Annotated[
        tuple[str, ...],
        BeforeValidator(read_parts),
        Option("ps: switch off a part of assisted: card, names, examples or repair.", "PART", "together", _PS),
    ] = ()
    robust: Annotated[int, Option("ps: retest correct programs on N altered feeds.", "N", modes=_PS, least=0)] = 0
    timeout: Annotated[float, Option("A program's time limit, in seconds.", "S", least=0.01)] = 10.0
    shard: Annotated[
        tuple[int, int] | None,
        BeforeValidator(read_shard),
        Option("Ask only part I of N equal parts, counting from 1.", "I/N"),
    ] = None
    repeats: Annotated[int, Option("Ask each question N times.", "N", least=1, most=1000)] = 1
    params: Annotated[
        dict[str, JsonValue],
        BeforeValidator(read_params),
        Option("An extra field for each request to an endpoint.", "KEY=JSON", "together"),
    ] = {}
    reasoning_effort: Annotated[str | None, Option("The effort, such as low or high.", "LEVEL", "sweep")] = None
    tables: Annotated[
        Literal["views", "raw"], Option("ps: raw gives programs only the published tables.", None, "sweep", _PS)
    ] = "views"
    now: Annotated[
        str | None,
        BeforeValidator(read_now),
        Option('The date and time that "now" means, in questions that give none.', "MOMENT", "sweep", _ON_A_FEED),
    ] = None
    encoding: Annotated[
        str | None, Option("The encoding of files that are not UTF-8, such as cp1250. Default: detected.", "NAME")
    ] = None

    @property
    def moment(self) -> datetime | None:
        """The value of `now`, parsed."""
        return datetime.fromisoformat(self.now) if self.now else None

    @property
    def body_fields(self) -> dict[str, JsonValue]:
        """The extra fields that are sent with each request to an endpoint."""
        return self.params | ({"reasoning_effort": self.reasoning_effort} if self.reasoning_effort else {})


class Controls(Record):
    """The options that do not affect a run's results, and so may change when it is resumed."""

    name: Annotated[str | None, Option("What reports call the run.", "TEXT", "pair")] = None
    key_variable: Annotated[
        str | None, Option("The environment variable that holds the endpoint's key.", "NAME", "pair")
    ] = None
    sandbox: Annotated[Literal["auto", "docker", "local"], Option("Where programs run.")] = "auto"
    concurrency: Annotated[
        int | None, Option("How many questions to ask at once. Default: 16 at an endpoint.", "N", least=1)
    ] = None
    attempts: Annotated[int, Option("How often to try a request after temporary errors.", "N", least=1)] = 6
    request_timeout: Annotated[
        float | None,
        Option(
            "A request's time limit, in seconds. Default: 600, plus 1 for every 10 tokens allowed.", "S", least=0.01
        ),
    ] = None
    cache: Annotated[bool, Option("Reuse cached replies. Default: on.")] = True
    batch: Annotated[bool, Option("Send the run through the endpoint's Batch API.")] = False
    price_in: Annotated[float | None, Option("Price of a million prompt tokens.", "X", "pair")] = None
    price_out: Annotated[float | None, Option("Price of a million reply tokens.", "X", "pair")] = None
    price_cached: Annotated[
        float | None, Option("Price of a million prompt tokens that the server had cached.", "X", "pair")
    ] = None
    prices: Annotated[Path | None, Option("Prices by model, as JSON.", "FILE")] = None
    currency: Annotated[str, Option("The currency of the prices, for reports.", "CODE")] = "USD"
    max_cost: Annotated[float | None, Option("Stop the run or sweep at this cost.", "X", least=0)] = None
    out: Annotated[
        Path | None, Option("The run's folder, or the parent of a sweep's. Default: under runs/.", "DIR")
    ] = None


FIELDS = Settings.model_fields | Controls.model_fields
OPTIONS = {name: next(each for each in field.metadata if isinstance(each, Option)) for name, field in FIELDS.items()}
