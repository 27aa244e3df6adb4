"""A relay on loopback in front of the tests' MinIO. It counts requests, and loses or changes them on cue."""

import contextlib
import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def reply(status, code="Error", detail=""):
    return status, [("ETag", '"0"')], f"<Error><Code>{code}</Code>{detail}</Error>".encode()


class Relay(ThreadingHTTPServer):
    def __init__(self, minio):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.minio, self.requests, self._rules = minio, [], []
        self.options = {**minio.options, "endpoint": f"http://127.0.0.1:{self.server_port}"}

    def on(self, method, part_of_path, *actions):
        """Give the next such requests to these, in turn.

        Each takes a function that forwards the request, and returns a reply, or None to hang up.
        A reply that states its length may give its body as an iterator of pieces.
        """
        self._rules.append((method, part_of_path, list(actions)))

    def answer(self, method, path, forward):
        self.requests.append((method, path))
        for wanted, part, actions in self._rules:
            if actions and method == wanted and part in path:
                return actions.pop(0)(forward)
        return forward()


class _Handler(BaseHTTPRequestHandler):
    def _relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))

        def forward():
            with contextlib.closing(
                http.client.HTTPConnection("127.0.0.1", self.server.minio.port)
            ) as upstream:
                upstream.request(self.command, self.path, body, dict(self.headers))
                response = upstream.getresponse()
                return response.status, response.getheaders(), response.read()

        if (answer := self.server.answer(self.command, self.path, forward)) is not None:
            status, headers, data = answer
            self.send_response_only(status)
            length, pieces = (
                ({"Content-Length": len(data)}, [data]) if isinstance(data, bytes) else ({}, data)
            )
            for name, value in {**length, **dict(headers)}.items():
                if name != "Transfer-Encoding":
                    self.send_header(name, value)
            self.end_headers()
            with contextlib.suppress(ConnectionError):  # the client gave up
                self.wfile.writelines(pieces)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _relay


@contextlib.contextmanager
def relaying(minio):
    with Relay(minio) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
