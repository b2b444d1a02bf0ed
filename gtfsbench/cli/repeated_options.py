"""A notice where an option that takes one value is given several."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from gtfsbench.terminal import notice


class Command(TyperCommand):
    """Typer keeps the last value in silence. Scripts may rely on the last one winning, so that is no error."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                last = values[str(option.name)]
                shown = "" if "://" in str(last) else f", {last}"  # a URL may hold a key
                notice(f"{option.opts[0]} takes one value and was given {times}. Using the last{shown}.")
        return super().parse_args(ctx, args)
