"""Choosing the episodes to reflect on, and storing the insights as episodes derived from them."""

from dataclasses import dataclass

import numpy as np

from mnemolog.actors.background.extraction import episode_text
from mnemolog.actors.requests.base import Command
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.episodes import require_room, stage_episode
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.projections.scope import Scope
from mnemolog.workers.extraction.base import Utterance

REFLECTION = "reflection"  # an insight's source, and its session, so that it is no turn's context
_EPISODE_CHARS = 1000


def unreflected(scope: Scope, now: int, limit: int) -> dict[int, Utterance]:
    """The newest episodes that no insight was drawn from, by id and earliest first.

    An insight that was itself unlearned still covers its sources, so that it is not drawn again.
    """
    episodes, ledger = scope.episodes, scope.ledger
    covered = episodes.labelled("source", REFLECTION).tolist()
    for sources in [ledger.sources_of(insight) for insight in covered]:
        if len(ledger.surviving(sources)) == len(sources):
            covered += sources
    rows = np.flatnonzero(episodes.alive & ~episodes.session_only & ~np.isin(episodes.ids, covered))
    found = {int(episodes.ids[row]): episode_text(scope, row).utterance for row in rows[-limit:].tolist()}
    return {episode: one._replace(text=one.text[:_EPISODE_CHARS]) for episode, one in found.items()}


@dataclass(frozen=True, slots=True)
class AddInsights(Command[list[int]]):
    """Stores those of the texts that no insight has yet, once for these sources. Returns their ids."""

    texts: list[str]
    sources: list[int]

    def prepare(self, owner: Owner, call: Call) -> None:
        owner.background.encoding.ensure_encoder(call.now)

    def decide(self, scope: Scope, transaction: Transaction) -> list[int]:
        kind, name = events.Observed.kind, f"{REFLECTION}/{self.sources}"
        keys = [transaction.key_hash(kind, f"{name}/{place}") for place in range(len(self.texts))]
        if earlier := list(filter(None, map(transaction.earlier, keys))):
            return earlier
        transaction.require_episodes(self.sources, "the source of an insight,")
        rows = map(scope.episodes.row, scope.episodes.labelled("source", REFLECTION).tolist())
        known = {_words(scope.episodes.texts[row]) for row in rows if row is not None}
        stored: list[int] = []
        for text in self.texts:
            if _words(text) not in known:
                known.add(_words(text))
                insight = events.Observed(text, transaction.call.now, REFLECTION, REFLECTION, "assistant")
                stored.append(stage_episode(transaction, insight, [], self.sources, keys[len(stored)]))
        require_room(transaction, len(stored))
        return stored


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.strip(".,;:!") for word in text.casefold().split())
