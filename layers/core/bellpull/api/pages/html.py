"""Turns a template into a page that escapes all text and may load nothing."""

import hashlib
from base64 import b64encode
from functools import cached_property
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

HERE = Path(__file__).parent


class Site:
    """Pages that carry their style sheet: on Lambda a second request could be a second cold start."""

    def __init__(self, folder: Path, sheet: str, allowed: str = "") -> None:
        self.jinja = Environment(
            loader=FileSystemLoader([folder / "templates", HERE / "templates"]),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        sheets = (HERE / "static" / "base.css", folder / "static" / sheet)
        self._style = "".join(each.read_text("utf-8") for each in sheets)
        self._allowed = allowed

    @cached_property
    def headers(self) -> dict[str, str]:
        style = b64encode(hashlib.sha256(self._style.encode()).digest()).decode()
        return {
            "Content-Type": "text/html; charset=utf-8",
            "Content-Security-Policy": (
                f"default-src 'none'; style-src 'sha256-{style}'; img-src data:; form-action 'self'; "
                f"base-uri 'none'; frame-ancestors 'none'{self._allowed}"
            ),
            # A page's address is its key.
            "Cache-Control": "no-store",
            "Referrer-Policy": "no-referrer",
            "X-Robots-Tag": "noindex, nofollow",
            "X-Content-Type-Options": "nosniff",
        }

    def render(self, template: str, /, **values: Any) -> str:
        return self.jinja.get_template(template).render(values, style=Markup(self._style))
