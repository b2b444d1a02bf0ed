"""What a model's tokens cost. Prices come from the user, because built-in ones go stale."""

import math
from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.formats.json_lines import DECODER, TypedFloat
from gtfsbench.formats.text import read_text
from gtfsbench.models.exchange import Reply, is_in_process
from gtfsbench.record import Record

_FORM = 'A price file is JSON like {"MODEL": {"input": 0.15, "output": 0.6}}, for a million tokens.'
_CACHE_WRITE_FACTOR = 1.25  # What OpenAI and Anthropic charge for a write to their caches, relative to `input`.
_SHORTEST_CACHED_PROMPT = 1024
_LARGEST_FILE = 20_000_000


class Prices(Record):
    """The prices of a million tokens, in any one currency."""

    input: float
    output: float
    cached: float | None = None  # of prompt tokens that the server reads from its cache; by default `input`
    cache_write: float | None = None  # of those that it writes there

    @property
    def _write_price(self) -> float:
        return _CACHE_WRITE_FACTOR * self.input if self.cache_write is None else self.cache_write

    def at_most(self, prompt_tokens: float, completion_tokens: float) -> float:
        """Return the highest cost that one request can have."""
        price = max(self.input, self._write_price) if prompt_tokens >= _SHORTEST_CACHED_PROMPT else self.input
        return (prompt_tokens * price + completion_tokens * self.output) / 1e6

    def cost(self, reply: Reply) -> float:
        """Return what a reply cost. One from our own reply cache costs nothing."""
        read = min(reply.cache_read_tokens, reply.prompt_tokens)
        written = min(reply.cache_write_tokens, reply.prompt_tokens - read)
        total = (reply.prompt_tokens - read - written) * self.input + reply.completion_tokens * self.output
        total += read * (self.input if self.cached is None else self.cached) + written * self._write_price
        return 0.0 if reply.cached else total / 1e6


def find_prices(
    model: str,
    *,
    price_in: float | None = None,
    price_out: float | None = None,
    price_cached: float | None = None,
    file: Path | None = None,
) -> Prices | None:
    """Return the prices given, or else the file's prices for `model`, or None if the user gave neither."""
    if (price_in, price_out, price_cached) != (None, None, None):
        given = {"input": price_in, "output": price_out, "cached": price_cached}
        return _checked(given, "Give both --price-in and --price-out, each as a number from 0 up.")
    if file is None:
        return None
    table = _read_table(file)
    if model in table:
        return _checked(table[model], f"{file}: the prices of {model} are unusable. {_FORM}")
    if is_in_process(model):
        return Prices(input=0, output=0)
    raise InputError(f"{file} has no prices for {model}. {_FORM}")


def _checked(entry: object, problem: str) -> Prices:
    fields = entry if isinstance(entry, dict) else {}
    prices = {name: fields[name] for name in Prices.model_fields if fields.get(name) is not None}
    usable = all(type(price) in (int, float, TypedFloat) and 0 <= price < math.inf for price in prices.values())
    if not (usable and {"input", "output"} <= prices.keys()):
        raise InputError(problem)
    return Prices.model_validate(prices)


def _read_table(file: Path) -> dict[str, object]:
    try:
        if file.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{file} is over 20 MB. {_FORM}")
        table = DECODER.decode(read_text(file))
    except OSError as error:
        raise InputError(f"Cannot read the price file {file}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: {error}. {_FORM}") from None
    if not isinstance(table, dict):
        raise InputError(f"{file} does not name any model. {_FORM}")
    return table
