"""Weighing the episodes for and against a claim, so that echoes count once.

A witness is where episodes come from. A derived episode has the witness of what it derives from, and the
episodes of one named source share one. What people say of themselves is never an echo.
"""

from collections.abc import Hashable, Mapping

from mnemolog.projections.columns import position
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.ledger import Ledger
from mnemolog.projections.semantic.names import DEFAULT_SPEAKER
from mnemolog.projections.semantic.triples import name_key

FOR, AGAINST, NEITHER = 1, -1, 0
_FULL_WEIGHT = 10**9  # weights are whole numbers, so that their sum does not depend on their order


class _Witness:
    """It is on the side of its latest episode, with the greatest weight that it has there."""

    __slots__ = ("episodes", "latest", "side", "weights")

    def __init__(self) -> None:
        self.episodes: dict[int, tuple[int, int]] = {}  # the side and the weight of each
        self.latest, self.side, self.weights = -1, NEITHER, {FOR: 0, AGAINST: 0, NEITHER: 0}

    def take(self, episode: int, side: int, weight: int) -> None:
        is_revised = episode in self.episodes
        self.episodes[episode] = side, weight
        if is_revised:
            self.latest, self.side, self.weights = -1, NEITHER, dict.fromkeys(self.weights, 0)
        for one in self.episodes if is_revised else [episode]:
            side, weight = self.episodes[one]
            if side != NEITHER:
                self.weights[side] = max(self.weights[side], weight)
                self.latest, self.side = max((self.latest, self.side), (one, side))


class Witnesses:
    """Those of one claim. `subject` is the key of its subject, if it has one."""

    __slots__ = (
        "_aliases",
        "_by_episode",
        "_by_key",
        "_episodes",
        "_ledger",
        "_roots",
        "_subject",
        "_totals",
    )

    def __init__(
        self, ledger: Ledger, episodes: Episodes, aliases: Mapping[str, str], subject: str | None
    ) -> None:
        self._ledger, self._episodes, self._aliases, self._subject = ledger, episodes, aliases, subject
        self._by_key: dict[Hashable, _Witness] = {}
        self._by_episode: dict[int, _Witness] = {}
        self._roots: dict[int, int] = {}
        self._totals = {FOR: 0, AGAINST: 0, NEITHER: 0}

    def __len__(self) -> int:
        return len(self._by_key)

    def weight(self, side: int) -> float:
        """How many witnesses are on this side, each counted by its confidence."""
        return self._totals[side] / _FULL_WEIGHT

    def take(self, episode: int, side: int, worded: bool = True) -> None:
        """Count a living episode, or move it to another side.

        One that is not `worded`, since it does not itself state or deny the claim, echoes only its own text.
        """
        root = self._root(episode)
        if (witness := self._by_episode.get(episode)) is None:
            keys = [self._key(self._root(one), worded) for one in self._parents(episode) or [episode]]
            key = next((key for key in keys if key in self._by_key), keys[0])
            witness = self._by_episode[episode] = self._by_key.setdefault(key, _Witness())
        confidence = min(self._episodes.confidence(self._row(one)) for one in {episode, root})
        self._totals[witness.side] -= witness.weights[witness.side]
        witness.take(episode, side, round(confidence * _FULL_WEIGHT))
        self._totals[witness.side] += witness.weights[witness.side]

    def _row(self, episode: int) -> int:
        return int(self._episodes.ids.searchsorted(episode))

    def _parents(self, episode: int) -> list[int]:
        """Those in this scope."""
        cited = self._ledger.sources_of(episode)
        return sorted(one for one in cited if position(self._episodes.ids, one) is not None)

    def _root(self, episode: int) -> int:
        """Where its chain of earliest parents begins."""
        chain = []
        while episode not in self._roots and (parents := self._parents(episode)):
            chain.append(episode)
            episode = parents[0]
        root = self._roots.get(episode, episode)
        self._roots.update(dict.fromkeys([*chain, episode], root))
        return root

    def _key(self, root: int, worded: bool) -> Hashable:
        if foreign := self._ledger.sources_of(root):
            return frozenset(foreign)
        episodes, row = self._episodes, self._row(root)
        if (source := episodes.sources[row]) is None:
            return root
        speaker = episodes.speakers[row]
        who = name_key(speaker or DEFAULT_SPEAKER)
        if (who := self._aliases.get(who, who)) == self._subject:
            return root
        return source, who, speaker and episodes.sessions[row], None if worded else episodes.texts[row]
