"""The server as a Ray Serve application: `serve run mnemolog.server.ray_serve:build store=LOCATION`.

Its replicas hold no scope. They share the store's partition actors, so any of them can answer any call.
"""

import asyncio
import contextlib
import dataclasses
import logging
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from ray import serve

from mnemolog import Memory
from mnemolog.eventlog import diagnostics
from mnemolog.server.app import create_app
from mnemolog.server.running import GRACE_SECONDS, keep_content_out_of_logs, tracer_provider
from mnemolog.server.settings import Settings

_DEFAULTS = Settings()


class Arguments(BaseModel):
    """`options` are those of `Memory.open`, and `settings` the server's limits."""

    model_config = ConfigDict(extra="forbid")

    store: str
    replicas: int = Field(2, ge=1)
    options: dict[str, Any] = {}
    settings: Settings = _DEFAULTS
    traces: bool = False


class Replica:
    async def __init__(self, arguments: Arguments) -> None:  # type: ignore[misc]
        self._stack = stack = contextlib.ExitStack()
        keep_content_out_of_logs()
        diagnostics.LOGGER.addHandler(logging.StreamHandler())  # its warnings tell of failed calls
        provider = stack.enter_context(tracer_provider()) if arguments.traces else None
        name = serve.get_replica_context().replica_id.unique_id
        self._settings = dataclasses.replace(arguments.settings, replica=name, tracer_provider=provider)
        options = {**arguments.options, "runtime": "ray", "create": False}
        self._memory = await asyncio.to_thread(Memory.open, arguments.store, **options)
        stack.callback(self._memory.close, wait=False)

    def __serve_build_asgi_app__(self) -> Any:
        return create_app(self._memory, self._settings)

    async def __del__(self) -> None:
        await asyncio.to_thread(self._stack.close)


def build(arguments: Arguments) -> Any:
    """The application. Every call needs a key, so make the store with `mnemolog keys add` first."""
    if arguments.settings.keyless:
        raise ValueError("behind Ray Serve's proxy every call needs a key")
    deployment = serve.deployment(
        name="mnemolog",
        num_replicas=arguments.replicas,
        max_ongoing_requests=arguments.settings.max_waiting,
        graceful_shutdown_timeout_s=GRACE_SECONDS,
        ray_actor_options={"num_cpus": 0},  # reserved CPUs would keep the store's own tasks from running
    )
    return deployment(serve.ingress()(Replica)).bind(arguments)
