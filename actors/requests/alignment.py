"""Running a BAMS job in a worker, with the store's encoders, and logging only its result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from mnemolog.actors import policy
from mnemolog.actors.config import Config
from mnemolog.actors.media.encoding import OPTIONS, described_by
from mnemolog.actors.requests.base import Call, Operation
from mnemolog.eventlog import events
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.projections.control import Control
from mnemolog.workers.media.encoders import MultimodalEncoder
from mnemolog.workers.media.models import EncoderBackend
from mnemolog.workers.onnx_encoder import MINILM

if TYPE_CHECKING:
    from mnemolog.actors.engine import Engine

R = TypeVar("R")
Job = Callable[[Config, str], tuple[R, events.Event]]  # from the options and the encoder's name


class BamsWorker:
    def run(self, job: Job[R], config: Config, encoder: str) -> tuple[R, events.Event]:
        return job(config, encoder)


@dataclass(frozen=True, slots=True)
class Measure(Operation[R]):
    job: Job[R]

    def run(self, engine: Engine, call: Call) -> R:
        control = engine.control_log.current()
        choice = engine.encoding.choice(control.encoder)
        if choice.model is None:
            engine.encoding.embedder(choice)  # refuses a store whose own encoder was not passed in
        config = policy.in_force(engine.config, control).changed(
            encoder=choice.name if choice.model is None or choice.name == MINILM else choice.model,
            storage_options=None,
            **_media_encoders(engine.config, control),
        )
        result, event = engine.host("bams", BamsWorker()).run(self.job, config, choice.name)
        draft = Draft(event, NO_SCOPE, call.now, (), key := call.key())
        engine.control_log.commit(lambda latest, _: [] if key in latest.keys else [draft])
        return result


def _media_encoders(config: Config, control: Control) -> dict[str, MultimodalEncoder]:
    """As options: the store's, where the caller has named none."""
    return {
        name: described_by(control.encoders[role], config, EncoderBackend.Torch)
        for role, name in OPTIONS.items()
        if role in control.encoders and getattr(config, name) is None
    }
