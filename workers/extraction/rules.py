"""The default extractor: rules for English that need no download and prefer precision."""

from collections.abc import Sequence

from mnemolog.workers.extraction import reading
from mnemolog.workers.extraction.base import Extraction, Utterance
from mnemolog.workers.extraction.clauses import ClauseParser

_CONFIDENCE = 0.9


class RuleExtractor:
    """Finds plainly worded facts. It is deterministic, and its time is linear in the length of the text."""

    name = "rules"

    def extract(self, utterances: Sequence[Utterance], /) -> list[Extraction]:
        return [reading.read(utterance, _CONFIDENCE, ClauseParser) for utterance in utterances]
