"""What a model's tokens cost. Prices come from the user, because built-in ones go stale."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from gtfsbench.errors import InputError
from gtfsbench.formats.json_lines import DECODER
from gtfsbench.formats.text import read_text
from gtfsbench.models.exchange import Reply, is_in_process
from gtfsbench.record import Record

_FORM = 'A price file is JSON like {"MODEL": {"input": 0.15, "output": 0.6}}, for a million tokens.'
_CACHE_WRITE_FACTOR = 1.25  # What OpenAI and Anthropic charge for a write to their caches, relative to `input`.
_SHORTEST_CACHED_PROMPT = 1024
_Price = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]


class Prices(Record, extra="ignore"):
    """The prices of a million tokens, in any one currency."""

    input: _Price
    output: _Price
    cached: _Price | None = None  # of prompt tokens that the server reads from its cache; by default `input`
    cache_write: _Price | None = None  # of those that it writes there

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
    entry: object = {"input": price_in, "output": price_out, "cached": price_cached}
    problem = "Give both --price-in and --price-out, each as a number from 0 up."
    if price_in is price_out is price_cached is None:
        if file is None:
            return None
        try:
            table = DECODER.decode(read_text(file))
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"Cannot read the price file {file}: {error}. {_FORM}") from None
        if not isinstance(table, dict) or not (model in table or is_in_process(model)):
            raise InputError(f"{file} has no prices for {model}. {_FORM}")
        entry = table.get(model, {"input": 0, "output": 0})
        problem = f"{file}: the prices of {model} are unusable. {_FORM}"
    try:
        return Prices.model_validate(entry)
    except ValidationError:
        raise InputError(problem) from None
