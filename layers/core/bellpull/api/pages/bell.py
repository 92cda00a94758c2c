"""The inbox bell's script."""

from pathlib import Path

from bellpull.api.exchange import Reply, Request
from bellpull.api.routing import Routes

routes = Routes()
_SCRIPT = (Path(__file__).parent / "static" / "bell.js").read_text("utf-8")


@routes("GET /bell.js")
def script(request: Request) -> Reply:
    """The inbox bell, a web component"""
    headers = {
        "Content-Type": "text/javascript; charset=utf-8",
        "Cache-Control": "public, max-age=3600",
        "Cross-Origin-Resource-Policy": "cross-origin",
        "X-Content-Type-Options": "nosniff",
    }
    return Reply(200, _SCRIPT, headers)
