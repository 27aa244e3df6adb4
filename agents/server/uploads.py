"""An operation that takes a file: a multipart form comes in, and a report on each line goes out."""

import asyncio
import contextlib
import io
import threading
from collections.abc import AsyncIterator
from typing import Any

from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.server import results
from mnemolog.server.access import Upload
from mnemolog.server.errors import ErrorType, Failure, Refusal, described
from mnemolog.server.gate import Gate
from mnemolog.server.keys import Key
from mnemolog.server.openapi import JSON_LINES
from mnemolog.server.service import Service
from mnemolog.server.table import Operation

_SHAPE = "send multipart/form-data with the parts 'file' and, as JSON, 'arguments'"


class _Named(io.BufferedReader):
    """The importer tells some formats by a file's name, and quotes it in its reports."""

    def __init__(self, upload: UploadFile) -> None:
        super().__init__(io.FileIO(upload.file.fileno(), closefd=False))
        self.seek(0)
        self._name = (upload.filename or "").replace("\\", "/").rpartition("/")[2] or "upload"

    @property
    def name(self) -> str:
        return self._name


class _Lines(Response):
    def __init__(self, first: bytes, rest: AsyncIterator[bytes]) -> None:
        self.status_code, self.media_type, self._first, self._rest = 200, JSON_LINES, first, rest
        self.init_headers()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with contextlib.aclosing(self._rest):  # type: ignore[type-var]
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            await send({"type": "http.response.body", "body": self._first + b"\n", "more_body": True})
            async for line in self._rest:
                await send({"type": "http.response.body", "body": line + b"\n", "more_body": True})
        await send({"type": "http.response.body"})


class Uploads:
    def __init__(self, service: Service, gate: Gate) -> None:
        self._service, self._gate = service, gate
        self._running = 0

    async def answer(self, operation: Operation, key: Key, request: Request) -> Response:
        """An error before the first report is raised. A later one is the reply's last line."""
        lines = self._lines(operation, key, request)
        return _Lines(await anext(lines), lines)

    async def _lines(self, operation: Operation, key: Key, request: Request) -> AsyncIterator[bytes]:
        service, loop = self._service, asyncio.get_running_loop()
        if self._running >= service.settings.max_imports:
            raise Refusal(ErrorType.Overloaded, f"{self._running} imports are running; wait for one to end")
        reports: asyncio.Queue[bytes | None] = asyncio.Queue()
        abandoned, has_reported = threading.Event(), False

        def progress(result: Any) -> None:
            if abandoned.is_set():
                raise Refusal(ErrorType.Unavailable, "the server is stopping")
            loop.call_soon_threadsafe(reports.put_nowait, results.to_json(result, operation.result))

        self._running += 1
        try:
            async with self._form(request) as (arguments, file):
                call = service.in_thread(service.execute, operation, key, arguments, Upload(file, progress))
                (running := asyncio.ensure_future(call)).add_done_callback(lambda _: reports.put_nowait(None))
                try:
                    while (line := await reports.get()) is not None:
                        has_reported = True
                        yield line
                finally:
                    abandoned.set()
                    await asyncio.wait([running])  # it reads the file until then
                if has_reported and (error := running.exception()) is not None:
                    last = results.to_json(Failure(described(error, key.is_unrestricted)), Failure)
                else:
                    last = running.result()
        finally:
            self._running -= 1
        yield last

    @contextlib.asynccontextmanager
    async def _form(self, request: Request) -> AsyncIterator[tuple[bytes, _Named]]:
        """The file is kept in a temporary file that has no name, and is gone when the block ends."""
        settings = self._service.settings
        limited = Request(request.scope, self._gate.limited(request, settings.max_upload_bytes))
        if not request.headers.get("content-type", "").startswith("multipart/form-data"):
            raise InvalidInputError(_SHAPE)
        try:
            form = await limited.form(max_files=2, max_fields=2, max_part_size=settings.max_body_bytes)
        except (HTTPException, FormParserError):
            raise InvalidInputError(f"the form cannot be read; {_SHAPE}") from None
        try:
            file, arguments = form.get("file"), form.get("arguments", "")
            if not isinstance(file, UploadFile) or len(form.multi_items()) > 1 + ("arguments" in form):
                raise InvalidInputError(_SHAPE)
            data = (
                arguments.encode()
                if isinstance(arguments, str)
                else arguments.file.read(settings.max_body_bytes)
            )
            await asyncio.to_thread(lambda: (file.file.fileno(), file.file.flush()))
            yield data, _Named(file)
        finally:
            await form.close()
