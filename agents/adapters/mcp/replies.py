"""What the tools return. A reply goes into a model's context, so each has few fields and a bounded size."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, PlainSerializer

import mnemolog
from mnemolog.cli.output import plain
from mnemolog.eventlog import checks

_TEXT_CHARS = 1_000
_PART_CHARS = 10_000
_LISTED = 20  # of a list within an entry


def _cut(text: str) -> str:
    return (
        text
        if len(text) <= _TEXT_CHARS
        else f"{text[:_TEXT_CHARS]}… [{len(text) - _TEXT_CHARS} more characters]"
    )


def _to_the_second(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


Text = Annotated[str, AfterValidator(_cut)]
Time = Annotated[datetime, PlainSerializer(_to_the_second, return_type=str)]
Share = Annotated[float, AfterValidator(lambda value: round(value, 2))]
Correlation = Annotated[float, AfterValidator(lambda value: round(value, 4))]
Ids = Annotated[list[int], AfterValidator(lambda ids: ids[-_LISTED:])]


class Reply(BaseModel):
    """A field that is at its default is left out."""


class Paged(Reply):
    total: int | None = None
    next_offset: int | None = Field(None, description="Pass it as offset for the next page.")


def paged(everything: Sequence[Any], offset: int, limit: int) -> tuple[Sequence[Any], dict[str, Any]]:
    """One page, and `Paged`'s fields for it."""
    end = offset + limit
    return everything[offset:end], {
        "total": len(everything),
        "next_offset": end if end < len(everything) else None,
    }


class EpisodeId(Reply):
    episode_id: int


class EpisodeIds(Reply):
    episode_ids: list[int]


class FactId(Reply):
    fact_id: int


class Episode(EpisodeId):
    text: Text
    at: Time
    speaker: Text | None = None
    source: Text | None = None
    session: Text | None = None
    metadata: dict[str, Any] | Text | None = Field(None, description="As cut JSON text if it is large.")
    superseded_by: int | None = None

    @classmethod
    def of(cls, episode: mnemolog.Episode) -> Episode:
        return cls(episode_id=episode.id, superseded_by=episode.superseded_by, **_episode_fields(episode))


class EpisodePart(Episode):
    text: str
    next_offset: int | None = Field(None, description="Pass it as offset for the rest of the text.")

    @classmethod
    def starting(cls, episode: mnemolog.Episode, offset: int) -> EpisodePart:
        end = offset + _PART_CHARS
        fields: dict[str, Any] = _episode_fields(episode) | {"text": episode.text[offset:end]}
        next_offset = end if end < len(episode.text) else None
        return cls(
            episode_id=episode.id, superseded_by=episode.superseded_by, next_offset=next_offset, **fields
        )


class Match(Episode):
    confidence: Share
    low_confidence: bool = False
    outdated: bool = Field(False, description="What it says on this subject no longer holds.")
    shared: Text | None = Field(None, description="The team that shares it, or organisation.")


def _episode_fields(found: mnemolog.Episode | mnemolog.RecallMatch) -> dict[str, Any]:
    provenance = found.provenance
    return {
        "text": found.text,
        "at": found.t_valid_start,
        "speaker": found.speaker,
        "source": provenance.source,
        "session": provenance.session_id,
        "metadata": _small(provenance.metadata) or None,
    }


def _small(fields: dict[str, Any]) -> dict[str, Any] | str:
    return fields if checks.json_size(fields) <= _TEXT_CHARS else json.dumps(fields, ensure_ascii=False)


class Episodes(Paged):
    episodes: list[Episode]


class Fact(FactId):
    statement: Text
    confidence: Share
    valid_from: Time
    valid_until: Time | None = None

    @classmethod
    def of(cls, fact: mnemolog.Fact) -> Fact:
        return cls(
            fact_id=fact.id,
            statement=f"{fact.subject} {fact.predicate} {fact.object}",
            confidence=fact.confidence,
            valid_from=fact.t_valid_start,
            valid_until=fact.t_valid_end,
        )


class CitedFact(Fact):
    episodes: Ids = []

    @classmethod
    def of(cls, fact: mnemolog.Fact) -> CitedFact:
        return cls(**dict(Fact.of(fact)), episodes=fact.source_episodes)


class Facts(Paged):
    facts: list[CitedFact]


class Learned(FactId):
    ended: list[Fact] = Field([], description="The facts that it has replaced or denied.")

    @classmethod
    def of(cls, assertion: int, before: list[mnemolog.Fact], after: list[mnemolog.Fact]) -> Learned:
        """From its subject's history before and after the assertion."""
        own = {fact.id for fact in after if assertion in fact.assertions}
        ends = {(fact.id, fact.t_valid_end) for fact in before}
        ended = [f for f in after if f.superseded_by in own and (f.id, f.t_valid_end) not in ends]
        return cls(fact_id=assertion, ended=list(map(Fact.of, ended[:_LISTED])))


class BeliefId(Reply):
    belief_id: int


class Belief(BeliefId):
    claim: Text
    confidence: Share
    evidence: Ids = []
    contradictions: Ids = []
    withdrawn: bool = False

    @classmethod
    def of(cls, belief: mnemolog.Belief) -> Belief:
        fields = {
            name: getattr(belief, name) for name in ("claim", "confidence", "evidence", "contradictions")
        }
        return cls.model_validate(
            {"belief_id": belief.id, "withdrawn": belief.withdrawn_at is not None, **fields}
        )


class Beliefs(Paged):
    beliefs: list[Belief]


class Revision(BeliefId):
    stance: str
    previous_confidence: Share
    new_confidence: Share
    withdrawn: bool = False


class Recalled(Reply):
    episodes: list[Match]
    facts: list[Fact] = []
    beliefs: list[Belief] = []
    pending: int = Field(0, description="Episodes not yet encoded, which only their keywords could find.")

    @classmethod
    def of(cls, found: mnemolog.Recall) -> Recalled:
        matches = [
            Match(
                episode_id=match.episode_id,
                confidence=match.confidence,
                low_confidence=match.low_confidence,
                outdated=match.outdated,
                shared=match.visibility
                if match.visibility == mnemolog.Visibility.Organisation
                else match.team,
                **_episode_fields(match),
            )
            for match in found.matches
        ]
        return cls(
            episodes=matches,
            facts=[Fact.of(match.atom) for match in found.semantic_atoms],
            beliefs=[Belief.of(match.belief) for match in found.beliefs],
            pending=found.pending,
        )


class Context(Reply):
    text: str
    token_count: int
    omitted: int = Field(0, description="Memories that were found but did not fit.")
    low_confidence: bool = Field(False, description="Nothing stored is a sure match for the query.")


class GoalId(Reply):
    goal_id: int


class Criterion(Reply):
    description: Text
    met: bool = False


class Goal(GoalId):
    description: Text
    parent_id: int | None = None
    success_criteria: list[Criterion] = []
    deadline: Time | None = None
    overdue: bool = False

    @classmethod
    def of(cls, goal: mnemolog.Goal) -> Goal:
        return cls.model_validate({"goal_id": goal.id, **asdict(goal)})


class Goals(Paged):
    goals: list[Goal]


class Lesson(Reply):
    kind: str
    id: int = Field(description="Of the episode, goal, belief or unlearn that it is about.")
    at: Time
    text: Text | None = None
    details: dict[str, Any] | Text | None = None

    @classmethod
    def of(cls, event: mnemolog.LearningEvent, text: str | None) -> Lesson:
        return cls(
            kind=event.kind, id=event.id, at=event.at, text=text, details=_small(plain(event.details)) or None
        )


class Lessons(Paged):
    counts: dict[str, int] = Field(description="Of each kind, over the whole period.")
    events: list[Lesson]


class Consolidated(Reply):
    episodes_scanned: int
    atoms_created: int
    beliefs_promoted: int
    contradictions: int


class Alignment(Reply):
    overall: Correlation
    p_value: float
    noise_ceiling: Correlation | None = None
    per_network: dict[str, Correlation]
    ground_truth: str


class Change(Reply):
    kind: str
    id: int
    action: str
    excerpt: Text | None = None


class NearMatch(Reply):
    id: int
    why: Text
    excerpt: Text | None = None


class Unlearned(Reply):
    audit_id: int | None = Field(None, description="Absent after a dry run.")
    events_removed: int = Field(description="Of every kind; 0 if the target matches nothing.")
    episodes_removed: int = 0
    facts_removed: int = 0
    beliefs_removed: int = 0
    beliefs_revised: int = 0
    tombstone_expiry: Time | None = Field(None, description="Until then the operator can restore it.")
    changes: Annotated[list[Change], AfterValidator(lambda changes: changes[:_LISTED])] = Field(
        [], description="The first of those that a dry run found."
    )
    left: Annotated[list[NearMatch], AfterValidator(lambda left: left[:_LISTED])] = Field(
        [], description="The first episodes that a dry run found near a concept, and that would stay."
    )
