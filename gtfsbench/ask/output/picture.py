"""What charts and maps share: text that stays text, and writing the file."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from gtfsbench.formats.atomic import write_atomically
from gtfsbench.terminal import notice, printable

# Okabe and Ito's colours, which people with colour blindness can tell apart, and then some more.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#8C564B", "#555555", "#A6A600")
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei", "Arial Unicode MS")


@cache
def _installed_fonts() -> list[str]:
    return [name for name in _FONTS if name in font_manager.get_font_names()]


@contextmanager
def picture(path: Path, title: str) -> Iterator[Figure]:
    """A figure that is written at the end. It never touches pyplot, so a notebook's own figures are left alone."""
    style = {
        "text.parse_math": False,  # a name may hold dollar signs
        "text.usetex": False,
        "font.family": _installed_fonts(),
        "font.size": 9,
        "svg.fonttype": "none",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as caught:  # type: ignore[arg-type]
        warnings.simplefilter("always")
        figure = Figure(figsize=(9, 5.5), layout="constrained")
        yield figure
        figure.suptitle(textwrap.fill(label(title, 200), 95), fontsize=11)
        content = io.BytesIO()
        figure.savefig(content, format=path.suffix[1:].lower(), dpi=130)
    write_atomically(path, content.getvalue())
    if any("Glyph" in str(warning.message) for warning in caught):
        notice("No installed font has all of these characters. Install Noto Sans CJK, or save as .svg.")


def label(value: object, longest: int = 45) -> str:
    text = " ".join(printable("(none)" if value is None else value).split())
    return text if len(text) <= longest else text[: longest - 1] + "…"
