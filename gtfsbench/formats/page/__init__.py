"""Render an HTML page that works offline. The report and the annotation page share this shell and its styles."""

import base64
import gzip
import hashlib
import io
import json
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

_HERE = Path(__file__).parent


def render_page(template: Path, *, title: str, **values: object) -> bytes:
    """Return a page as UTF-8. `template` extends `shell.html`, and fills its block `body`.

    A `.js` and a `.css` file with the template's name are added to the shell's. The page's security policy allows
    only that script, and no request at all. Values are escaped, and `packed` is available as a filter.
    """

    def joined(suffix: str) -> str:
        files = (_HERE / f"shell{suffix}", template.with_suffix(suffix))
        return "\n".join(file.read_text(encoding="utf-8") for file in files if file.exists())

    loader = FileSystemLoader([template.parent, _HERE])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["packed"] = packed
    script = joined(".js")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    parts = environment.get_template(template.name).generate(
        title=title, style=joined(".css"), script=script, script_hash=script_hash, **values
    )
    page = io.BytesIO()  # as one string, the page of a long run would take several times its size
    page.writelines(part.encode(errors="replace") for part in parts)
    return page.getvalue()


def packed(value: object) -> str:
    """Encode a value as gzipped JSON in base64, which cannot end its element. The script's `unpack(id)` reads it."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(errors="replace"), compresslevel=4, mtime=0)).decode()
