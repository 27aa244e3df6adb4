"""The full record of some of a scope's memories, with what was derived from them, for an export."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from mnemolog.eventlog import times
from mnemolog.projections.columns import Array, position
from mnemolog.projections.erasure import findings
from mnemolog.projections.erasure.people import Person
from mnemolog.projections.erasure.redaction import Belonging
from mnemolog.projections.scope import Scope

Record = dict[str, Any]


class Holdings:
    """Without a `person`, nothing is left out."""

    def __init__(self, scope: Scope, person: Person | None, redact: bool) -> None:
        self._scope, self._redact = scope, redact
        self._belonging = None if person is None else Belonging(scope, person)

    def records(self, ids: Array) -> tuple[list[Record], list[Record]]:
        """Those of the events that are alive, and the facts and beliefs that rest on them."""
        scope = self._scope
        alive = scope.ledger.surviving(ids.tolist())
        chosen = set(alive)
        # What a caller added to them, such as an outcome or a goal's revision, would go with them too.
        going = scope.ledger.alive & ~scope.ledger.alive_without(np.array(alive, np.int64))
        added = {int(event) for journal in scope.journals for event in journal.ids[journal.among(going)]}
        added -= {*scope.attention.ids.tolist(), *scope.frames.ids.tolist(), *scope.beliefs.ids.tolist()}
        records = filter(None, map(self._record, sorted(chosen | added)))
        derived = [*self._facts(chosen), *map(self._redacted, self._beliefs(chosen))]
        return list(map(self._redacted, records)), derived

    def _redacted(self, record: Record) -> Record:
        if self._belonging is None or not self._redact:
            return record
        return self._belonging.redacted(record, position(self._scope.episodes.ids, record["id"]))

    def _record(self, event: int) -> Record | None:
        scope = self._scope
        if (listed := findings.listing(scope, event)) is None:
            return None
        record: Record = {"id": event, "scope": scope.label, "kind": listed[0], "text": listed[1]}
        if (row := position(scope.episodes.ids, event)) is not None:
            return record | self._episode(row)
        if (row := position(scope.facts.ids, event)) is not None:
            content, stored = scope.facts.assertions[row].event.user_content(), scope.facts.tx_times[row]
        elif (entry := findings.entry_of(scope, event)) is not None:
            content, stored = entry.event.user_content(), entry.time
        else:
            return record
        content.pop("text", None)
        return (
            record
            | content
            | {"stored_at": times.to_datetime(stored), "derived_from": scope.ledger.sources_of(event)}
        )

    def _episode(self, row: int) -> Record:
        episode = self._scope.episode_records([row])[0]
        return {
            "withheld": 0,
            "subjects": episode.subjects,
            "speaker": episode.speaker,
            "source": episode.provenance.source,
            "session": episode.provenance.session_id,
            "trace_id": episode.provenance.trace_id,
            "at": episode.t_valid_start,
            "until": episode.t_valid_end,
            "stored_at": episode.t_tx_start,
            "metadata": episode.provenance.metadata,
            "tags": episode.tags,
            "media": list(map(asdict, episode.media)),
            "derived_from": episode.derived_from,
        }

    def _is_about_them(self, *texts: str) -> bool:
        return self._belonging is None or self._belonging.is_about_them(*texts)

    def _facts(self, chosen: set[int]) -> Iterator[Record]:
        facts = self._scope.facts
        rows = {row for row in facts.citing(chosen) if facts.alive[row]}
        rows.update(row for event in chosen if (row := facts.row(event)) is not None)
        for period in facts.periods_of(map(facts.statement, sorted(rows)), facts.known_at()):
            fact = facts.fact(period)
            if not rows.isdisjoint(period.rows) and (
                self._is_about_them(fact.subject, str(fact.object)) or not chosen.isdisjoint(fact.assertions)
            ):
                yield {
                    "id": fact.id,
                    "scope": self._scope.label,
                    "kind": "fact",
                    "subject": fact.subject,
                    "predicate": fact.predicate,
                    "object": fact.object,
                    "confidence": fact.confidence,
                    "at": fact.t_valid_start,
                    "until": fact.t_valid_end,
                    "extracted": fact.extracted,
                    "derived_from": [one for one in fact.source_episodes if one in chosen],
                }

    def _beliefs(self, chosen: set[int]) -> Iterator[Record]:
        for held in self._scope.beliefs.everything():
            belief = held.belief
            evidence = [one for one in (*belief.evidence, *belief.contradictions) if one in chosen]
            if not chosen.isdisjoint(held.roots) or (
                evidence and self._is_about_them(belief.claim, belief.subject or "")
            ):
                yield {
                    "id": belief.id,
                    "scope": self._scope.label,
                    "kind": "belief",
                    "text": belief.claim,
                    "confidence": belief.confidence,
                    "at": belief.t_valid_start,
                    "until": belief.withdrawn_at or belief.t_valid_end,
                    "derived_from": evidence,
                }
