"""Set up matplotlib for every chart and map. pyplot is never used, so a notebook's own figures are left alone."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from gtfsbench.terminal import notice

# matplotlib takes each character from the first of these that has it.
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei", "Arial Unicode MS")
_STYLE = {
    "text.parse_math": False,  # a name with dollar signs is no formula
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gtfsbench",
    "pdf.fonttype": 42,  # TrueType, as journals ask
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
}
_WITHOUT_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def figure_style(name: str, settings: Mapping[str, object] | None = None) -> Iterator[None]:
    """Draw and save the figure called `name` inside this block. `settings` add to matplotlib's `rcParams`."""
    installed = [font for font in _FONTS if font in font_manager.get_font_names()]
    style = {**_STYLE, "font.family": [*installed, "sans-serif"], **(settings or {})}
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as caught:  # type: ignore[arg-type]
        warnings.simplefilter("always")
        yield
    if not name.lower().endswith(".svg") and any("Glyph" in str(warning.message) for warning in caught):
        notice(f"No installed font has all the characters of {name}. Install Noto Sans CJK, or save as .svg.")


def figure_bytes(figure: Figure, kind: str, *, dpi: int = 150) -> bytes:
    """Return a figure as a `png`, `svg` or `pdf` file. The same figure always gives the same bytes."""
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=dpi, metadata=_WITHOUT_DATE.get(kind))
    return content.getvalue()
