"""Running the application in this process, until a signal ends it."""

import contextlib
import logging
import signal
import socket
import warnings
from collections.abc import Iterator
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from mnemolog import SchemaWarning
from mnemolog.eventlog import extras

GRACE_SECONDS = 25  # within the 30 that Kubernetes allows


def keep_content_out_of_logs() -> None:
    """These would quote requests on standard error."""
    warnings.simplefilter("ignore", SchemaWarning)
    for name in "mcp", "python_multipart", "pypdf":
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)


def run(app: ASGIApp, listener: socket.socket) -> None:
    """On SIGTERM or Ctrl-C it takes no more requests, answers those that it has, and returns."""
    keep_content_out_of_logs()
    config = uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    with contextlib.ExitStack() as stack:
        server = uvicorn.Server(config)
        for number in signal.SIGINT, signal.SIGTERM:  # uvicorn raises the signal again once it has stopped
            stack.callback(signal.signal, number, signal.signal(number, server.handle_exit))
        server.run([listener])


@contextlib.contextmanager
def tracer_provider() -> Iterator[Any]:
    """It sends spans to where OpenTelemetry's own variables, such as OTEL_EXPORTER_OTLP_ENDPOINT, say."""
    exporter = extras.require("opentelemetry.exporter.otlp.proto.http.trace_exporter", "traces")
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(exporter.OTLPSpanExporter()))
    try:
        yield provider
    finally:
        provider.shutdown()
