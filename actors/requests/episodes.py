"""Storing, superseding and reading episodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from mnemolog.actors.background.hosting import in_process
from mnemolog.actors.requests.base import Command
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.actors.requests.validation import schema_warnings
from mnemolog.eventlog import checks, events, times
from mnemolog.eventlog.bulk import PickledAsFields, collector_paused
from mnemolog.eventlog.chain import Draft
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.eventlog.rows import NO_SCOPE
from mnemolog.projections.columns import position, positions, present
from mnemolog.projections.records import Episode, Visibility, checked_subjects, checked_tags
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.triples import NameOf, checked_triples, named
from mnemolog.workers.extraction.worker import EpisodeText, given

_BULK = 256
_ID_CHARS = 19
_SECONDS_TO_STORE = 80e-6  # an episode, generously, from its check to its index
_FIELDS = (
    "text",
    "source",
    "session",
    "speaker",
    "at",
    "metadata",
    "confidence",
    "importance",
    "tags",
    "subjects",
    "trace_id",
    "derived_from",
    "triples",
    "visibility",
    "team",
    "idempotency_key",
)
_KNOWN_FIELDS = frozenset(_FIELDS)


class Audience(NamedTuple):
    visibility: Visibility = Visibility.Private
    team: str | None = None


_PRIVATE = Audience()


def _audience(visibility: object, team: object) -> Audience:
    """Naming a team is enough to mean team visibility."""
    if visibility is None and team is None:
        return _PRIVATE
    default = Visibility.Private if team is None else Visibility.Team
    wanted = default if visibility is None else checks.member(visibility, "visibility", Visibility)
    if (wanted == Visibility.Team) != (team is not None):
        raise InvalidInputError('visibility="team" and team=NAME go together')
    return Audience(wanted, checks.optional_label(team, "team"))


class Observation(NamedTuple):
    event: events.Observed
    derived_from: tuple[int, ...]
    idempotency_key: str | None
    read: list[events.Event] | None  # from the caller's triples, which take the extractor's place
    audience: Audience

    @classmethod
    def of(cls, fields: Mapping[str, Any], now: int, name_of: NameOf | None = None) -> Observation:
        """Check `observe`'s keywords. `name_of` looks up the concept ids in its triples."""
        if type(fields) is not dict and not isinstance(fields, Mapping):
            raise InvalidInputError(
                f"an observation must be a dict with a 'text', not {type(fields).__name__}"
            )
        if not _KNOWN_FIELDS.issuperset(fields):
            unknown = next(name for name in fields if name not in _KNOWN_FIELDS)
            raise InvalidInputError(f"unknown field {unknown!r:.60}; the fields are {', '.join(_FIELDS)}")
        if "text" not in fields:
            raise InvalidInputError("text is missing")
        get = fields.get
        at, confidence = get("at"), get("confidence")
        confidence = None if confidence is None else checks.fraction(confidence, "confidence")
        event = events.Observed(
            text=checks.text(fields["text"], "text"),
            at=now if at is None else times.to_micros(at, "at"),
            source=checks.optional_label(get("source"), "source"),
            session=checks.optional_label(get("session"), "session"),
            speaker=checks.optional_label(get("speaker"), "speaker"),
            trace_id=checks.optional_label(get("trace_id"), "trace_id"),
            confidence=None if confidence == 1 else confidence,
            metadata=checks.json_object(get("metadata"), "metadata"),
        )
        if at is not None:
            event.utc_offset_minutes = times.offset_minutes(at, "at") or None
        if get("importance") is not None:
            event.importance = checks.fraction(get("importance"), "importance")
        if get("tags") is not None:
            event.tags = list(checked_tags(get("tags"), "tags")) or None
        if get("subjects") is not None:
            event.subjects = checked_subjects(get("subjects"))
        derived_from = checks.identifiers(get("derived_from"), "derived_from")
        read = (
            None
            if get("triples") is None
            else given(named(checked_triples(get("triples"), "triples"), name_of), EpisodeText.of(event))
        )
        audience = _audience(get("visibility"), get("team"))
        if audience is not _PRIVATE and audience.visibility == Visibility.Session:
            if event.session is None or read:
                raise InvalidInputError('visibility="session" needs a session, and takes no triples')
            event.session_only, read, audience = True, [], _PRIVATE  # its facts would be the whole scope's
        key = checks.optional_label(get("idempotency_key"), "idempotency_key")
        return cls(event, derived_from, key, read, audience)

    def size(self) -> int:
        """The number of characters in everything that the caller gave."""
        event = self.event
        labels = event.source, event.session, event.speaker, event.trace_id, self.idempotency_key
        listed = *(event.tags or ()), *(event.subjects or ())
        size = len(event.text) + sum(map(len, filter(None, (*labels, self.audience.team, *listed))))
        size += checks.json_size(event.metadata) + _ID_CHARS * len(self.derived_from)
        return size + sum(len(events.to_content(one)[1]) for one in self.read) if self.read else size

    @classmethod
    def many(cls, items: object, now: int, name_of: NameOf | None = None) -> list[Observation]:
        listed = checks.items(items, "observations")
        with collector_paused(len(listed)):
            return cls._checked(listed, now, name_of)

    @classmethod
    def _checked(cls, items: list[Any], now: int, name_of: NameOf | None) -> list[Observation]:
        observations, room = [], checks.MAX_BATCH_CHARS
        for index, item in enumerate(items):
            try:
                observations.append(
                    observation := cls.of({"text": item} if isinstance(item, str) else item, now, name_of)
                )
            except InvalidInputError as error:
                raise InvalidInputError(f"observation {index}: {error}") from None
            room -= observation.size()
            if room < 0:
                raise InvalidInputError(
                    f"the observations exceed {checks.MAX_BATCH_CHARS:,} characters; split the call"
                )
        return observations


class Stored(NamedTuple):
    ids: list[int]
    new: int  # the others had been stored before, under the same keys
    warnings: Sequence[str] = ()  # how the metadata breaks the scope's schema


class _Prepared(NamedTuple):
    read: list[list[events.Event] | None]
    ancestries: dict[int, list[int]]  # of the cited episodes that are other scopes'


def _other_scopes_episodes(owner: Owner, call: Call, cited: set[int]) -> dict[int, list[int]]:
    foreign = owner.peek(
        call, lambda scope: [one for one in cited if position(scope.ledger.ids, one) is None]
    )
    found = {episode: ancestry for episode in foreign if (ancestry := owner.lineage.ancestry(episode))}
    # Said before the write, so that an unlearn knows to look here for what derives from its selection.
    notice = [Draft(events.LineageShared(call.partition), NO_SCOPE, call.now)]
    if found and call.partition not in owner.control_log.current().citing_partitions:
        owner.control_log.commit(
            lambda control, _: [] if call.partition in control.citing_partitions else notice
        )
    return found


def _require_sources(
    transaction: Transaction, derived_from: Sequence[int], ancestries: dict[int, list[int]]
) -> None:
    transaction.require_episodes([one for one in derived_from if one not in ancestries], "derived_from")
    for episode in ancestries.keys() & set(derived_from):
        if len(present(positions(transaction.control.hidden, ancestries[episode]))):
            raise NotFoundError(f"derived_from {episode} was unlearned")


@dataclass(frozen=True, slots=True)
class Observe(Command[Stored], PickledAsFields):
    blind: ClassVar[bool] = True
    observations: list[Observation]

    def prepare(self, owner: Owner, call: Call) -> _Prepared:
        if not self.observations:
            return _Prepared([], {})
        owner.background.encoding.ensure_encoder(call.now)
        if (
            len(self.observations) >= _BULK
            and owner.background.extraction.is_quick
            and owner.background.host is in_process
        ):
            owner.background.extraction_loop.pause(len(self.observations) * _SECONDS_TO_STORE)
        extracted = iter(
            owner.background.extraction.at_once(
                [EpisodeText.of(one.event) for one in self.observations if one.read is None]
            )
        )
        encoder, reading = owner.control_log.current().encoder, owner.background.reading
        for one in self.observations:
            if one.read is None:
                reading.mark(one.event, encoder)
        read = [next(extracted) if one.read is None else one.read for one in self.observations]
        cited = {episode for one in self.observations for episode in one.derived_from}
        return _Prepared(read, _other_scopes_episodes(owner, call, cited) if cited else {})

    def decide(self, scope: Scope, transaction: Transaction) -> Stored:
        ids, new = [], []
        read, ancestries = transaction.call.prepared
        for index, (event, derived_from, idempotency_key, *_) in enumerate(self.observations):
            key = transaction.key_hash(event.kind, idempotency_key, index)
            if (episode := transaction.earlier(key)) is None:
                if derived_from:
                    _require_sources(transaction, derived_from, ancestries)
                episode = stage_episode(transaction, event, read[index], derived_from, key)
                transaction.screen(index if len(self.observations) > 1 else None)
                new.append(event.metadata)
            elif _text_of(episode, scope, transaction) not in (None, event.text):
                raise InvalidInputError(f"idempotency key {idempotency_key!r:.60} was used for another text")
            ids.append(episode)
        require_room(transaction, len(new))
        return Stored(ids, len(new), schema_warnings(transaction, new))


def require_room(transaction: Transaction, new: int) -> None:
    episodes, limit = transaction.scope.episodes, transaction.config.max_episode_signatures
    if new and len(episodes) + new > limit and int(episodes.alive.sum()) + new > limit:
        raise InvalidInputError(f"the scope would exceed max_episode_signatures, which is {limit:,}")


def stage_episode(
    transaction: Transaction,
    event: events.Observed,
    read: list[events.Event] | None,
    derived_from: Sequence[int] = (),
    key: bytes | None = None,
) -> int:
    """Stage an episode with its extraction or, if `read` is None, for the background extractor."""
    event.extract_later = read is None or None
    transaction.schedule_epoch()
    episode = transaction.add(event, derived_from, key)
    for derived in read or ():
        transaction.add(derived, [episode])
    return episode


def _text_of(episode: int, scope: Scope, transaction: Transaction) -> str | None:
    if isinstance(staged := transaction.staged(episode), events.Observed):
        return staged.text
    row = scope.episodes.row(episode)
    return None if row is None else scope.episodes.texts[row]


@dataclass(frozen=True, slots=True)
class Supersede(Command[None]):
    old: int
    new: int

    def decide(self, scope: Scope, transaction: Transaction) -> None:
        if transaction.earlier(key := transaction.call.key()):
            return
        old, row = transaction.require_episodes([self.old, self.new], "id")
        if old == row:
            raise InvalidInputError("an episode cannot supersede itself")
        replaced = scope.supersessions.known_at()
        for _ in replaced.old:
            if (link := position(replaced.old, row)) is None:
                break
            if (row := int(replaced.new[link])) == old:
                raise InvalidInputError(
                    f"episode {self.old} already supersedes {self.new}, so this would make a cycle"
                )
        transaction.add(events.Superseded(), [self.old, self.new], key)


def get(scope: Scope, now: int, episode: int) -> Episode | None:
    row = scope.episodes.row(episode)
    return None if row is None else scope.episode_records([row])[0]


def between(
    scope: Scope, now: int, start: int, end: int, session: str | None, page: slice = slice(None)
) -> list[Episode]:
    if start > end:
        raise InvalidInputError("start is after end")
    return scope.episode_records(scope.episodes.between(start, end, session)[page])
