"""The figure on which a chart or a map is drawn."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.figure import Figure

from gtfsbench.ask.output.columns import label
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.formats.figures import figure_bytes, figure_style


@contextmanager
def picture(path: Path, title: str) -> Iterator[Figure]:
    """Yield a figure, then give it its title and write it."""
    with figure_style(path.name, {"font.size": 9, "date.converter": "concise"}):
        figure = Figure(figsize=(9, 5.5), layout="constrained")
        yield figure
        figure.suptitle(textwrap.fill(label(title, 200), 95), fontsize=11)
        write_atomically(path, figure_bytes(figure, path.suffix[1:].lower(), dpi=130))
