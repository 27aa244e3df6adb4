"""The indexes that are computed from episodes' text. They catch up when read, not on the write path."""

from itertools import chain

import numpy as np

from mnemolog.projections.caches import forget_text
from mnemolog.projections.columns import ABSENT, Array, Column, Saved
from mnemolog.projections.digest import Digest
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.hdc.kernels import Kernels
from mnemolog.projections.search import wording
from mnemolog.projections.search.filters import MetadataIndex
from mnemolog.projections.search.gists import Gists
from mnemolog.projections.search.keywords import KeywordIndex, Postings
from mnemolog.projections.search.terms import Vocabulary, each_term, telling_terms, terms
from mnemolog.projections.search.threads import Threads
from mnemolog.projections.semantic.names import label_of

_ROWS_AT_ONCE = 16_384
_BYTES_AT_ONCE = 1 << 21
_BULK_FROM_ROWS = 64
_KEEP_TRAITS_FROM_ROWS = 64


class TextIndex(Saved):
    saved = ("keywords", "threads")
    __slots__ = (
        "_episodes",
        "_kernels",
        "_lexical_gists",
        "_speaker_terms",
        "_speakers_by_term",
        "_traits",
        "keywords",
        "metadata",
        "threads",
    )

    def __init__(self, episodes: Episodes, lexical_gists: Gists | None, kernels: Kernels) -> None:
        self.keywords = KeywordIndex()
        self.threads = Threads()
        self.metadata = MetadataIndex(episodes)
        self._episodes, self._lexical_gists, self._kernels = episodes, lexical_gists, kernels
        self._speaker_terms: list[list[int]] = []
        self._speakers_by_term: dict[int, list[int]] = {}
        self._traits = Column(np.int16)  # ABSENT until a recall has needed them

    def catch_up(self) -> None:
        episodes, vocabulary = self._episodes, Vocabulary()
        if len(self._speaker_terms) < len(episodes.speakers.distinct):
            for speaker in episodes.speakers.distinct[len(self._speaker_terms) :]:
                self._speaker_terms.append(spoken := telling_terms(label_of(speaker)))
                self._speakers_by_term.setdefault(spoken[0], []).append(len(self._speaker_terms) - 1)
        while (start := len(self.keywords)) < (end := len(episodes)):
            postings = self._next(start, end, vocabulary)
            if self._lexical_gists is not None:  # first, since a device may fail and the scope is kept
                self._lexical_gists.add_next(self._kernels.bundle_seeds(*postings.telling))
            self.keywords.extend(postings)
            self.threads.catch_up(episodes)
            if np.count_nonzero(~episodes.alive[start : len(self.keywords)]):
                forget_text()  # another process may have purged those rows since they were loaded

    def traits(self, rows: Array) -> Array:
        texts = self._episodes.texts
        if len(texts) < _KEEP_TRAITS_FROM_ROWS:
            return wording.traits(*texts.raw, rows)
        self._traits.pad(len(texts), ABSENT)
        kept = self._traits.values
        if len(new := rows[kept[rows] == ABSENT]):
            kept[new] = wording.traits(*texts.raw, new)
        return kept[rows].astype(np.uint8)

    def speakers_named(self, cue_terms: list[int]) -> list[int]:
        """The codes of the speakers whose whole name is among the terms."""
        if not self._speakers_by_term:
            return []
        present = set(cue_terms)
        candidates = (code for term in cue_terms for code in self._speakers_by_term.get(term, ()))
        return [code for code in candidates if present.issuperset(self._speaker_terms[code])]

    def terms_of_speakers(self, cue_terms: list[int], rows: Array) -> set[int]:
        """Those of the terms that make up the name of a speaker of these rows."""
        named = self.speakers_named(cue_terms)
        codes = self._episodes.speakers.codes[rows] if named else rows
        return {term for code in named if code in codes for term in self._speaker_terms[code]}

    def digest(self, digest: Digest) -> None:
        digest.add_array(self.keywords.fingerprints()[self._episodes.alive])

    def _next(self, start: int, end: int, vocabulary: Vocabulary) -> Postings:
        """Of as many of these rows as are done at once."""
        texts = self._episodes.texts
        offsets = texts.raw[1]
        end = min(end, start + _ROWS_AT_ONCE)
        if offsets[end] - offsets[start] > _BYTES_AT_ONCE:
            end = int(offsets.searchsorted(offsets[start] + _BYTES_AT_ONCE, "right")) - 1
        if end == start:
            return Postings.of_long_text(
                chain(each_term(texts[start]), *self._spoken(start, start + 1)), start
            )
        return self._few(start, end) if end - start < _BULK_FROM_ROWS else self._many(start, end, vocabulary)

    def _few(self, start: int, end: int) -> Postings:
        texts = self._episodes.texts.between(start, end)
        return Postings.of(list(map(list.__add__, map(terms, texts), self._spoken(start, end))), start)

    def _many(self, start: int, end: int, vocabulary: Vocabulary) -> Postings:
        found, counts = vocabulary.terms_between(self._episodes.texts, start, end)
        spoken = self._spoken(start, end)
        sizes = np.fromiter(map(len, spoken), np.int64, len(spoken))
        names = np.fromiter(chain.from_iterable(spoken), np.uint64, sizes.sum())
        found = np.insert(found, np.repeat(np.cumsum(counts), sizes), names)
        return Postings.of_terms(found, np.concatenate([[0], np.cumsum(counts + sizes)]), start)

    def _spoken(self, start: int, end: int) -> list[list[int]]:
        """Each row's terms for its speaker's name."""
        speakers, names = self._episodes.speakers.codes[start:end].tolist(), self._speaker_terms
        return [[] if speaker == ABSENT else names[speaker] for speaker in speakers]
