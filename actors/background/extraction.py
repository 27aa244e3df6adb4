"""The engine's side of extraction.

The built-in rules take microseconds, so a small write is read on the spot and its facts share its
commit. Large writes, and other extractors, go through the background job. Both give one state.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mnemolog.actors.background.hosting import Host, LazyWorker, in_process, spread
from mnemolog.actors.background.jobs import BATCH_EPISODES
from mnemolog.actors.background.read_ahead import Found, ReadAhead, Started
from mnemolog.actors.config import Config
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import checks, events, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.projections.columns import Mask
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.triples import Triple
from mnemolog.workers.batches import Failure
from mnemolog.workers.encoding import encoders
from mnemolog.workers.encoding.onnx_encoder import MINILM, OnnxEncoder
from mnemolog.workers.extraction.base import Extractor, Reader, Utterance
from mnemolog.workers.extraction.reader.reader import ModelReader
from mnemolog.workers.extraction.rules import RuleExtractor
from mnemolog.workers.extraction.worker import (
    EpisodeInContext,
    EpisodeText,
    ExtractionWorker,
    ReadingWorker,
    triple_of,
)

if TYPE_CHECKING:
    from mnemolog.workers.extraction.llm_extractor import LlmExtractor

RULES_PER_SECOND = 6000  # roughly, of chat turns on one core
_QUICK_BATCH_EPISODES = 1024  # or else its commits take as long as the rules
_INLINE_EPISODES = 256
_INLINE_CHARS = 32_000
_MAX_CUE_CHARS = 1000
_ONE_QUESTION = re.compile(r"[\w ,'-]*\?\s*")  # most cues; the rules take no fact from it


def extractor_of(config: Config) -> Extractor | None:
    option = config.extractor
    if option in ("auto", "reader", "rules"):
        return RuleExtractor()
    if option == "spacy":
        from mnemolog.workers.extraction.spacy_extractor import SpacyExtractor

        return SpacyExtractor()
    if option == "llm":
        return _llm_extractor(config)
    if option in ("none", None):
        return None
    if not isinstance(option, Extractor):
        raise InvalidInputError(
            f'unknown extractor {option!r:.60}; use "auto", "reader", "rules", '
            '"spacy", "llm", "none" or an Extractor object'
        )
    checks.label(option.name, "the extractor's name")
    return option


def _llm_extractor(config: Config) -> "LlmExtractor":
    from mnemolog.workers.extraction.llm_extractor import LlmExtractor  # slow to load

    if config.llm is None:
        raise InvalidInputError('extractor="llm" needs llm=LlmProvider(...)')
    return LlmExtractor(config.llm)


def reader_of(config: Config, encoder: str | None, named: encoders.EncoderChoice | None) -> Reader | None:
    """The reader for a store with this encoder. By default there is one only where it needs no download."""
    if config.extractor == "llm":
        return _llm_extractor(config)
    if config.extractor != "reader" and (config.extractor, encoder) != ("auto", MINILM):
        return None
    model = (named if named and named.name == MINILM else encoders.of_store(MINILM)).model
    assert isinstance(model, OnnxEncoder)
    return ModelReader(model)


def episode_text(scope: Scope, row: int) -> EpisodeText:
    episodes = scope.episodes
    at = scope.clock.as_logged(episodes.ids.item(row), episodes.valid_starts.item(row))
    return EpisodeText(
        episodes.texts[row], episodes.speakers[row], at, episodes.confidence(row), episodes.utc_offset(row)
    )


def triples_in(text: str, now: int) -> list[Triple]:
    """What the rules read from a cue or a claim. No other extractor ever runs on the read path."""
    if len(text) > _MAX_CUE_CHARS or _ONE_QUESTION.fullmatch(text):
        return []
    (found,) = RuleExtractor().extract([Utterance(text, None, times.to_datetime(now))])
    return [triple_of(statement) for statement in found.statements]


class ExtractionJob:
    name = "extraction"

    def __init__(self, config: Config, host: Host) -> None:
        self._extractor, self._worker = extractor_of(config), LazyWorker(host)
        # The reading job reads for an LLM. Only episodes that already wait for extraction are left here.
        self._llm = _llm_extractor(config) if config.extractor == "llm" else None
        self.batch = _QUICK_BATCH_EPISODES if self.is_quick else BATCH_EPISODES
        is_built_in = type(self._extractor) is RuleExtractor and self._llm is None
        self.ahead = ReadAhead(is_built_in and host is in_process and config.background, episode_text)

    @property
    def is_on(self) -> bool:
        return self._extractor is not None

    @property
    def is_quick(self) -> bool:
        """Whether a read may wait for it."""
        return isinstance(self._extractor, RuleExtractor)

    def at_once(self, episodes: Sequence[EpisodeText]) -> list[list[events.Event] | None]:
        """For each episode the events read from it, or None if that is left to the background."""
        if self._extractor is None or self._llm is not None:
            return [[] for _ in episodes]
        if not self.is_quick:
            self._loaded()  # so that a missing model is reported before anything is stored
        elif (
            len(episodes) <= _INLINE_EPISODES
            and sum(len(episode.text) for episode in episodes) <= _INLINE_CHARS
        ):
            return [
                None if isinstance(read, Failure) else read
                for read in ExtractionWorker(self._extractor).read(episodes)
            ]
        return [None] * len(episodes)

    def pending(self, scope: Scope) -> Mask:
        idle = self._extractor is None or not scope.unread.count
        return np.zeros(len(scope.episodes), np.bool_) if idle else scope.unread.mask

    def item(self, scope: Scope, row: int) -> EpisodeText | Started:
        return self.ahead.started(scope, row) or episode_text(scope, row)

    def compute(self, items: Sequence[EpisodeText | Started]) -> list[Found]:
        texts = [item for item in items if isinstance(item, EpisodeText)]
        here = iter(self._read(texts) if texts else ())
        if (found := self.ahead.results([item for item in items if isinstance(item, Started)])) is None:
            return []
        elsewhere = iter(found)
        return [next(elsewhere if isinstance(item, Started) else here) for item in items]

    def _read(self, items: Sequence[EpisodeText]) -> list[Found]:
        if (llm := self._llm) is not None:
            worker = self._worker.get(f"extractor/{llm.name}", lambda: ReadingWorker(llm))
            read = spread(worker, "read", [EpisodeInContext(item, []) for item in items])
            return [one if isinstance(one, Failure) else one.findings for one in read]
        return spread(self._loaded(), "read", items)

    def gentle_batch(self) -> None:
        return None

    def record(self, transaction: Transaction, results: dict[int, list[events.Event]]) -> None:
        for episode, read in results.items():
            for event in read:
                transaction.add(event, [episode])
        transaction.add(events.Extracted(list(results)))

    def _loaded(self) -> ExtractionWorker:
        extractor = self._extractor
        assert extractor is not None
        return self._worker.get(f"extractor/{extractor.name}", lambda: ExtractionWorker(extractor))
