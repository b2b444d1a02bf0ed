"""What a model's tokens cost. Prices come from the user, because built-in ones go stale."""

import json
import math
from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.formats.text import read_text
from gtfsbench.models.exchange import Reply, is_in_process
from gtfsbench.record import Record

_FORM = 'A price file is JSON like {"MODEL": {"input": 0.15, "output": 0.6}}, for a million tokens.'
_LARGEST_FILE = 20_000_000


class Prices(Record):
    """For a million tokens, in any one currency."""

    input: float
    output: float
    cached: float | None = None  # of prompt tokens that the server reads from its cache; by default `input`
    cache_write: float | None = None  # of those that it writes there; likewise

    def at_most(self, prompt_tokens: float, completion_tokens: float) -> float:
        """The cost of these tokens with no discount."""
        return (prompt_tokens * max(self.input, self.cache_write or 0) + completion_tokens * self.output) / 1e6

    def cost(self, reply: Reply) -> float:
        """What a reply cost. One from our own reply cache costs nothing."""
        if reply.cached:
            return 0.0
        total, left = reply.completion_tokens * self.output, reply.prompt_tokens
        for tokens, price in ((reply.cache_read_tokens, self.cached), (reply.cache_write_tokens, self.cache_write)):
            if price is not None:
                total += min(tokens, left) * price
                left -= min(tokens, left)
        return (total + left * self.input) / 1e6


def find_prices(
    model: str,
    *,
    price_in: float | None = None,
    price_out: float | None = None,
    price_cached: float | None = None,
    file: Path | None = None,
) -> Prices | None:
    """The prices of `model`: those given, or else the file's. None where the user gave none."""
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
    usable = all(type(price) in (int, float) and 0 <= price < math.inf for price in prices.values())
    if not (usable and {"input", "output"} <= prices.keys()):
        raise InputError(problem)
    return Prices.model_validate(prices)


def _read_table(file: Path) -> dict[str, object]:
    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        table: dict[str, object] = {}
        for name, value in pairs:
            if name in table and table[name] != value:
                raise InputError(f"{file} gives {name!r} twice, with different values. Keep one.")
            table[name] = value
        return table

    try:
        if file.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{file} is over 20 MB. {_FORM}")
        table = json.loads(read_text(file), object_pairs_hook=without_repeats)
    except OSError as error:
        raise InputError(f"Cannot read the price file {file}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: {error}. {_FORM}") from None
    if not isinstance(table, dict):
        raise InputError(f"{file} does not name any model. {_FORM}")
    return table
