"""The server as a Ray Serve application: `serve run mnemolog.server.ray_serve:build store=LOCATION`.

Its replicas hold no scope. They share the store's partition actors, so any of them can answer any call.
"""

import asyncio
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from ray import serve

from mnemolog import Memory
from mnemolog.server.app import create_app
from mnemolog.server.running import keep_content_out_of_logs
from mnemolog.server.settings import Settings

_DEFAULTS = Settings()


class Arguments(BaseModel):
    """`options` are those of `Memory.open`, and `settings` the server's limits."""

    model_config = ConfigDict(extra="forbid")

    store: str
    replicas: int = Field(2, ge=1)
    options: dict[str, Any] = {}
    settings: Settings = _DEFAULTS


class Replica:
    async def __init__(self, arguments: Arguments) -> None:  # type: ignore[misc]
        keep_content_out_of_logs()
        options = {**arguments.options, "runtime": "ray", "create": False}
        self._memory = await asyncio.to_thread(Memory.open, arguments.store, **options)
        self._settings = arguments.settings

    def __serve_build_asgi_app__(self) -> Any:
        return create_app(self._memory, self._settings)

    async def __del__(self) -> None:
        if hasattr(self, "_memory"):
            await asyncio.to_thread(self._memory.close, wait=False)


def build(arguments: Arguments) -> Any:
    """The application. Every call needs a key, so make the store with `mnemolog keys add` first."""
    if arguments.settings.keyless:
        raise ValueError("behind Ray Serve's proxy every call needs a key")
    deployment = serve.deployment(
        name="mnemolog",
        num_replicas=arguments.replicas,
        max_ongoing_requests=arguments.settings.max_waiting,
        ray_actor_options={"num_cpus": 0},  # reserved CPUs would keep the store's own tasks from running
    )
    return deployment(serve.ingress()(Replica)).bind(arguments)
