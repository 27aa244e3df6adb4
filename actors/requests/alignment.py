"""Running a BAMS job in a worker, with the store's encoders, and logging only its result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from mnemolog.actors import policy
from mnemolog.actors.background.media import OPTIONS, described_by
from mnemolog.actors.config import Config
from mnemolog.actors.requests.base import Operation
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.eventlog import events
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.projections.control import Control
from mnemolog.workers.encoding.onnx_encoder import MINILM
from mnemolog.workers.media.encoders import MultimodalEncoder
from mnemolog.workers.media.models import EncoderBackend

R = TypeVar("R")
Job = Callable[[Config, str], tuple[R, events.Event]]  # from the options and the encoder's name


class BamsWorker:
    def run(self, job: Job[R], config: Config, encoder: str) -> tuple[R, events.Event]:
        return job(config, encoder)


@dataclass(frozen=True, slots=True)
class Measure(Operation[R]):
    job: Job[R]

    def run(self, owner: Owner, call: Call) -> R:
        control = owner.control_log.current()
        choice = owner.background.encoding.choice(control.encoder)
        if choice.model is None:
            owner.background.encoding.embedder(choice)  # refuses a store whose own encoder was not passed in
        config = policy.in_force(owner.config, control).changed(
            encoder=choice.name if choice.model is None or choice.name == MINILM else choice.model,
            storage_options=None,
            **_media_encoders(owner.config, control),
        )
        result, event = owner.background.host("bams", BamsWorker()).run(self.job, config, choice.name)
        draft = Draft(event, NO_SCOPE, call.now, (), key := call.key())
        owner.control_log.commit(lambda latest, _: [] if key in latest.keys else [draft])
        return result


def _media_encoders(config: Config, control: Control) -> dict[str, MultimodalEncoder]:
    """The store's media encoders, as options, for roles where the caller has named none."""
    return {
        name: described_by(control.encoders[role], config, EncoderBackend.Torch)
        for role, name in OPTIONS.items()
        if role in control.encoders and getattr(config, name) is None
    }
