"""A chat endpoint on loopback that answers each case with what a function makes of it."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from mnemolog import LlmProvider


@contextmanager
def mock_llm(answer):
    """Yields a provider, and the list of the cases that were put to it."""
    cases = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            cases.append(case := json.loads(request["messages"][-1]["content"]))
            choice = {"message": {"content": json.dumps(answer(case))}, "finish_reason": "stop"}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield LlmProvider(f"http://127.0.0.1:{server.server_port}/v1", "mock-model", retries=0), cases
        finally:
            server.shutdown()
