"""What a person needs to check the memory: a scope at a glance, and why a recall found what it did."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from mnemolog import Fact, Recall
from mnemolog.inspection import contents
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.terms import STOP_BIT, telling_terms
from mnemolog.server.access import Access
from mnemolog.server.operations.recall import Ask
from mnemolog.server.table import READERS, Reading, operation

_MAX_CUE_WORDS = 200


class Inspect(Reading):
    max_episodes: int = Field(10_000, ge=1, le=contents.MAX_EPISODES)
    """The newest so many are sent."""


@dataclass(frozen=True, slots=True)
class Inspection:
    """What the charts of `mnemolog inspect` draw. The shape of `contents` may change between releases."""

    contents: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Reasons:
    """What ties one match to the cue. Its `similarity`, `goal_bias` and `outdated` tell the rest."""

    episode_id: int
    words: list[str]  # those of the cue that it has, in any form
    speaker_named: bool
    facts: list[Fact]  # those that it is evidence for, whether or not they still hold
    beliefs: list[int]  # those of the recall that it is evidence for


@dataclass(frozen=True, slots=True)
class Explained:
    """A recall, and the reasons for each match, in the same order."""

    recall: Recall
    reasons: list[Reasons]


@operation(READERS)
def inspect(access: Access, body: Inspect) -> Inspection:
    """The scope's timeline, graph, beliefs, goals and drift, from one look at it."""
    read = access.memory(body).extension.read
    return Inspection(read(contents.of_scope, body.max_episodes, wait_for="signatures"))


@operation(READERS)
def explain_recall(access: Access, body: Ask) -> Explained:
    """As `recall`, with what ties each match to the cue."""
    found = (memory := access.memory(body)).recall(body.query())
    words = list(dict.fromkeys(re.findall(r"\w+", body.cue)))[:_MAX_CUE_WORDS]
    cue = {word: _terms(word) for word in words}
    parts = memory.extension.read_each("readable", _facts_citing, [one.episode_id for one in found.matches])
    reasons = []
    for match in found.matches:
        text, speaker = _terms(match.text), _terms(match.speaker or "")
        reasons.append(
            Reasons(
                match.episode_id,
                [word for word, terms in cue.items() if terms & text],
                any(terms & speaker for terms in cue.values()),
                [fact for part in parts for fact in part if match.episode_id in fact.source_episodes],
                [one.belief_id for one in found.beliefs if match.episode_id in one.belief.evidence],
            )
        )
    return Explained(found, reasons)


def _facts_citing(scope: Scope, now: int, episodes: list[int]) -> list[Fact]:
    facts, known = scope.facts, scope.facts.known_at()
    rows = {row for row in facts.citing(episodes) if facts.alive[row]}
    periods = facts.periods_of(dict.fromkeys(map(facts.statement, sorted(rows))), known)
    return [scope.consolidation.fact(one, known, now) for one in periods if not rows.isdisjoint(one.rows)]


def _terms(text: str) -> set[int]:
    return {term for term in telling_terms(text) if not term & STOP_BIT}
