"""Moving a store to another encoder: every scope is encoded anew, and then all switch at once."""

from collections.abc import Iterable
from dataclasses import replace

from mnemolog.actors.background.media import described_by
from mnemolog.actors.requests import upkeep
from mnemolog.actors.requests.base import Operation
from mnemolog.actors.requests.migration import (
    EncodeTexts,
    EncodeTracks,
    TryOut,
    UseMediaEncoder,
    require_weights,
)
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.episodic.media.records import EncoderConfig, EncoderRole
from mnemolog.workers.encoding import encoders
from mnemolog.workers.media.encoders import KINDS, MultimodalEncoder

Target = encoders.EncoderOption | MultimodalEncoder | EncoderConfig


def migrate(client: ScopeClient, target: Target, scope_ids: Iterable[str]) -> None:
    client.connection.require_writable()
    config, weight_sha = client.connection.config, ""
    if isinstance(target, EncoderConfig):
        role, weight_sha = checks.member(target.role, "role", EncoderRole), target.weight_sha
        target = replace(target, role=role)
        if role not in (*KINDS, EncoderRole.Gist):
            raise InvalidInputError(
                f"no encoder has the role {role}; the option `extractor` picks the extractor"
            )
        is_text = role == EncoderRole.Gist
        _require_usable(target)
        target = target.source or target.version if is_text else described_by(target, config, config.backend)
    ahead: Operation[None]
    switch: Operation[None]
    if isinstance(target, MultimodalEncoder):
        identity = client.ask_every_engine(TryOut(target, weight_sha))[0]
        ahead, switch = EncodeTracks(target), UseMediaEncoder(identity)
    else:
        choice = encoders.choose(target)
        require_weights(choice.config, weight_sha)
        ahead, switch = EncodeTexts(choice), upkeep.UseEncoder(choice)
    client.ask_scopes(ahead, scope_ids)
    client.ask_every_engine(switch)


def _require_usable(target: EncoderConfig) -> None:
    if target.role == EncoderRole.Gist:
        for name in "projection_seed", "window_seconds", "frames_per_window":
            if getattr(target, name):
                raise InvalidInputError(f"{name} does not apply to the store's text encoder")
    elif target.version and not (target.source or target.huggingface_url):
        raise InvalidInputError(f"the version {target.version!r:.60} names no model; give its `source`")
