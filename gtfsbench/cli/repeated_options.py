"""Refuse an option that takes one value and is given several times."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from gtfsbench.errors import InputError


class Command(TyperCommand):
    """A command that refuses a repeated option. Typer would keep the last value and drop the others."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Check for repeated options, and then parse the arguments."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise InputError(f"{option.opts[0]} takes one value, and was given {times} times. Keep one.")
        return super().parse_args(ctx, args)
