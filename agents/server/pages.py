"""The console's files. They hold no data, so they need no key."""

from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles

_PACKAGE = Path(__file__).parent.parent
# Each is served under its own path, so that an import between them reads the same on disk.
_FOLDERS = ("server/console", "inspection/assets")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **keywords: Any) -> Response:
        response = super().file_response(*arguments, **keywords)
        response.headers.update(_HEADERS)
        return response


def add_console(app: Starlette) -> None:
    app.add_route("/", lambda _: FileResponse(_PACKAGE / "server/console/index.html", headers=_HEADERS))
    for folder in _FOLDERS:
        app.mount(f"/static/{folder}", _Files(directory=_PACKAGE / folder, follow_symlink=True))
