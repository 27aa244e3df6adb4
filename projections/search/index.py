"""The indexes that are computed from episodes' text. They catch up when read, not on the write path."""

import numpy as np

from mnemolog.projections.digest import Digest
from mnemolog.projections.episodes import Episodes
from mnemolog.projections.hdc.kernels import Kernels
from mnemolog.projections.search.filters import MetadataIndex
from mnemolog.projections.search.gists import Gists
from mnemolog.projections.search.keywords import KeywordIndex, Postings
from mnemolog.projections.search.terms import telling_terms, terms
from mnemolog.projections.search.threads import Threads

_ROWS_AT_ONCE = 8192


class TextIndex:
    __slots__ = (
        "_episodes",
        "_kernels",
        "_lexical_gists",
        "_speaker_terms",
        "_speakers_by_term",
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

    def catch_up(self) -> None:
        episodes = self._episodes
        if len(self.keywords) == len(episodes):
            return
        for speaker in episodes.speakers.distinct[len(self._speaker_terms) :]:
            self._speaker_terms.append(spoken := telling_terms(speaker))
            self._speakers_by_term.setdefault(spoken[0], []).append(len(self._speaker_terms) - 1)
        spoken_by = [*self._speaker_terms, []]  # the last is where ABSENT points
        for start in range(len(self.keywords), len(episodes), _ROWS_AT_ONCE):
            end = min(start + _ROWS_AT_ONCE, len(episodes))
            texts, speakers = episodes.texts.between(start, end), episodes.speakers.codes[start:end].tolist()
            postings = Postings.of(
                [terms(t) + spoken_by[s] for t, s in zip(texts, speakers, strict=True)], start
            )
            self.keywords.extend(postings)
            if self._lexical_gists is not None:
                signatures = self._kernels.bundle_seeds(*postings.telling())
                self._lexical_gists.add(np.arange(start, end), np.ones(end - start, np.int64), signatures)
        self.threads.catch_up(episodes)

    def speakers_named(self, cue_terms: list[int]) -> list[int]:
        """The codes of the speakers whose whole name is among the terms."""
        present = set(cue_terms)
        candidates = (code for term in cue_terms for code in self._speakers_by_term.get(term, ()))
        return [code for code in candidates if present.issuperset(self._speaker_terms[code])]

    def digest(self, digest: Digest) -> None:
        digest.add_array(self.keywords.fingerprints()[self._episodes.alive])
