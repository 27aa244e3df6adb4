"""The full record of some of a scope's memories, with what was derived from them, for an export."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from mnemolog.eventlog import times
from mnemolog.projections.columns import Array, position
from mnemolog.projections.erasure import aliases, findings, references
from mnemolog.projections.erasure.people import Person
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic import english, roles
from mnemolog.projections.semantic.triples import name_key

Record = dict[str, Any]

WITHHELD = "[withheld: about someone else]"
_BETWEEN_SENTENCES = re.compile(r"(?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms)\.)(?<!\bMrs\.)((?<=[.!?])\s+|\n\s*)")


class Holdings:
    """Without a `person`, nothing is left out."""

    def __init__(self, scope: Scope, person: Person | None, redact: bool) -> None:
        self._scope, self._person, self._redact = scope, person, redact and person is not None
        self._roles = references.roles_of(scope, person.keys, person.parts) if person else []
        self._labels = {label.key for label in person.search.labels} if person else set()
        named = person and person.match(scope.name or "")
        self._own_scope = bool(named and named.rank.is_certain and scope.space is None)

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
        return list(records), [*self._facts(chosen), *self._beliefs(chosen)]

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
        text, withheld = self._own_part(row) if self._redact else (episode.text, 0)
        return {
            "text": text,
            "withheld": withheld,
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

    def _own_part(self, row: int) -> tuple[str, int]:
        """The text without the sentences that are only about someone else, and how many those are."""
        scope, text = self._scope, self._scope.episodes.texts[row]
        if self._own_scope or self._is_them(aliases.speaker_of(scope, row)):
            return text, 0
        others = [
            str(triple.object).lower()
            for triple in scope.facts.triples_of(int(scope.episodes.ids[row]))
            if not self._is_about_them(str(triple.subject), str(triple.object))
            and name_key(str(triple.subject)) == aliases.speaker_of(scope, row)
        ]
        pieces, own, after_another = (
            _BETWEEN_SENTENCES.split(text),
            {role.word for role in self._roles},
            False,
        )
        withheld = 0
        for place in range(0, len(pieces), 2):
            sentence = pieces[place]
            said = {roles.OTHER_WORDS.get(word, word) for word in re.findall(r"\w+", sentence.lower())}
            if self._is_them(sentence) or not own.isdisjoint(said):
                after_another = False
                continue
            by_pronoun = references.PRONOUN.search(sentence)
            before = sentence[: by_pronoun.start()] if by_pronoun else sentence
            named = references.names_another(scope, row, before, own, self._is_them)
            of_speaker = english.FIRST_PERSON.search(sentence) and any(
                one in sentence.lower() for one in others
            )
            if named or (after_another if by_pronoun else of_speaker):
                pieces[place], withheld = WITHHELD, withheld + 1
            after_another |= named
        # The review has this episode as theirs, so it cannot all be someone else's.
        return (text, 0) if withheld == (len(pieces) + 1) // 2 else ("".join(pieces), withheld)

    def _is_them(self, text: str) -> bool:
        key = name_key(text)
        in_role = any(key == role.key for role in self._roles)
        return self._person is None or key in self._labels or in_role or self._person.is_in(text)

    def _is_about_them(self, *texts: str) -> bool:
        return self._own_scope or any(map(self._is_them, texts))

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
