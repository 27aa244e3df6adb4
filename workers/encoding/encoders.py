"""From what a user passes as `encoder=` to the encoder that it means."""

import functools
import os
from pathlib import Path
from typing import Any, NamedTuple

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import EncoderVersionMismatchError, InvalidInputError
from mnemolog.projections.episodic.media.records import EncoderConfig, EncoderRole
from mnemolog.projections.search.gists import LEXICAL
from mnemolog.workers.encoding.multilingual import MULTILINGUAL, MultilingualEncoder
from mnemolog.workers.encoding.onnx_encoder import MINILM, OnnxEncoder
from mnemolog.workers.encoding.worker import Encoder

EncoderOption = str | os.PathLike[str] | Encoder
_NAMES = (MINILM, MULTILINGUAL, LEXICAL)
_TOLD = ("weight_sha", "d_input", "huggingface_url")


class EncoderChoice(NamedTuple):
    name: str
    model: Encoder | None  # None for lexical, and for a store's own encoder that was not passed in

    @property
    def config(self) -> EncoderConfig:
        """With the `weight_sha`, `d_input` and `huggingface_url` of a model that has those attributes."""
        told: dict[str, Any] = {
            name: getattr(self.model, name) for name in _TOLD if hasattr(self.model, name)
        }
        return EncoderConfig(EncoderRole.Gist, self.name, **told)


def choose(option: EncoderOption) -> EncoderChoice:
    if option in _NAMES:
        return of_store(str(option))
    if isinstance(option, str) and not (os.sep in option or os.path.isdir(option)):
        raise InvalidInputError(
            f"unknown encoder {option!r}; use {', '.join(map(repr, _NAMES))}, a model's folder "
            "or an Encoder object"
        )
    if isinstance(option, str | os.PathLike):
        model = OnnxEncoder(Path(option))
        return EncoderChoice(model.name, model)
    if not isinstance(option, Encoder):
        raise InvalidInputError(
            f"an encoder needs a `name` and `encode(texts)`, which a {type(option).__name__} lacks"
        )
    name = checks.label(option.name, "the encoder's name")
    if name in _NAMES:
        raise InvalidInputError(f"the encoder name {name!r} is taken by a built-in encoder")
    return EncoderChoice(name, option)


def of_store(name: str | None) -> EncoderChoice:
    """What to use when the caller names none: the store's own, or the default for a new store."""
    name = MINILM if name is None else name
    return EncoderChoice(name, _built_in(name) if name in (MINILM, MULTILINGUAL) else None)


def mismatch(stored: str, given: str) -> EncoderVersionMismatchError:
    return EncoderVersionMismatchError(
        f"the store is encoded with {stored!r}, not {given!r}. Open it with its own encoder, "
        "or migrate it: open it without naming one and call migrate_encoders(new), "
        "or run `mnemolog migrate STORE --encoder NEW`"
    )


@functools.cache
def _built_in(name: str) -> Encoder:
    """One copy of a model serves every store in the process."""
    return OnnxEncoder() if name == MINILM else MultilingualEncoder()
