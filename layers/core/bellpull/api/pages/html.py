"""Renders HTML pages, with all text escaped and a Content-Security-Policy that blocks other resources."""

import hashlib
from base64 import b64encode
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from bellpull.project import Project

HERE = Path(__file__).parent


def sender_name(project: Project) -> str:
    """Return the display name of the email sender: "Acme" for "Acme <hi@acme.example>"."""
    return (project.email.sender or "").rpartition("<")[0].strip(' "')


def form_fields(body: bytes) -> dict[str, str]:
    return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))


def _policy_hash(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


class PageRenderer:
    """Renders templates with the CSS and script inline, since a second request could be a cold start."""

    def __init__(
        self, folder: Path, sheet: str, allowed: str = "", script: str | None = None, more_style: str = ""
    ) -> None:
        self.jinja = Environment(
            loader=FileSystemLoader([folder / "templates", HERE / "templates"]),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        sheets = (HERE / "static" / "base.css", folder / "static" / sheet)
        self._style = "".join(each.read_text("utf-8") for each in sheets) + more_style
        self._extra_policy = allowed  # more Content-Security-Policy directives, each after a ";"
        self._script = (folder / "static" / script).read_text("utf-8") if script else ""
        if script:
            self._extra_policy += f"; script-src {_policy_hash(self._script)}"

    @cached_property
    def headers(self) -> dict[str, str]:
        style = _policy_hash(self._style)
        return {
            "Content-Type": "text/html; charset=utf-8",
            "Content-Security-Policy": (
                f"default-src 'none'; style-src {style}; img-src data:; form-action 'self'; "
                f"base-uri 'none'; frame-ancestors 'none'{self._extra_policy}"
            ),
            # The URL contains a secret token, so keep it out of caches, referrers and search engines.
            "Cache-Control": "no-store",
            "Referrer-Policy": "no-referrer",
            "X-Robots-Tag": "noindex, nofollow",
            "X-Content-Type-Options": "nosniff",
        }

    def render(self, template: str, /, **values: Any) -> str:
        return self.jinja.get_template(template).render(
            values, style=Markup(self._style), script=Markup(self._script)
        )
