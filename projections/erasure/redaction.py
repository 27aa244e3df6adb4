"""Withholding from a person's export the parts of a memory that are only about someone else."""

import re
from typing import Any

import regex

from mnemolog.projections.erasure import aliases, references
from mnemolog.projections.erasure.people import Person
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic import english, roles
from mnemolog.projections.semantic.triples import name_key

WITHHELD = "[withheld: about someone else]"
# Between sentences, lines and the items of a list, and before a clause with a subject of its own.
_BETWEEN_PARTS = regex.compile(
    r"((?<!\b(?:\p{Lu}|Dr|Mr|Ms|Mrs)\.)(?<=[.!?;])\s+|\n\s*"
    r"|(?<=\b[\p{Ll}\d]\w{0,40}),? (?:and|but|while|whereas) (?=\p{Lu}|my ))"
)


class Belonging:
    """Tells what in one scope is a person's."""

    def __init__(self, scope: Scope, person: Person) -> None:
        self._scope, self._person = scope, person.without_doubtful_contacts
        self._roles = references.roles_of(scope, person.keys, person.parts)
        self._role_words = {role.word for role in self._roles}
        self._keys = {label.key for label in person.search.labels} | {role.key for role in self._roles}
        named = person.match(scope.name or "")
        self._own_scope = bool(named and named.rank.is_certain and scope.space is None)

    def is_about_them(self, *texts: str) -> bool:
        return self._own_scope or any(map(self._is_them, texts))

    def redacted(self, record: dict[str, Any], row: int | None) -> dict[str, Any]:
        """`row` is the episode's, if the record is one. What the person said themselves stays whole."""
        speaker = None if row is None else aliases.speaker_of(self._scope, row)
        if self._own_scope or (speaker is not None and self._is_them(speaker)):
            return record
        subjects = record.get("subjects") or []
        others = [name for name in subjects if not self._is_them(name)]
        people = ({} if row is None else references.people_in(self._scope, row)) | dict.fromkeys(others, True)
        parts = _BETWEEN_PARTS.split(record["text"])
        places = self._foreign(parts, people, row)
        # The review has this memory as theirs, so it cannot all be someone else's.
        for place in places if len(places) < len(parts[::2]) else ():
            parts[place] = WITHHELD
        changed: dict[str, Any] = {"text": "".join(parts)}
        changed |= {
            name: self._value(record[name], people) for name in ("metadata", "tags") if name in record
        }
        if others:
            changed["subjects"] = [WITHHELD if name in others else name for name in subjects]
        return record | changed | {"withheld": str(changed).count(WITHHELD)}

    def _value(self, value: Any, people: dict[str, bool]) -> Any:
        """A JSON value, with each of its strings redacted."""
        if isinstance(value, dict):
            return {key: self._value(item, people) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._value(item, people) for item in value]
        if not isinstance(value, str):
            return value
        parts = _BETWEEN_PARTS.split(value)
        for place in self._foreign(parts, people, None):
            parts[place] = WITHHELD
        return "".join(parts)

    def _foreign(self, parts: list[str], people: dict[str, bool], row: int | None) -> list[int]:
        """The places of the parts that are only about someone else. Odd places hold what lies between."""
        own_matters = [] if row is None else self._speakers_matters(row)
        foreign, after_another = [], False
        for place in range(0, len(parts), 2):
            part = parts[place]
            said = {roles.OTHER_WORDS.get(word, word) for word in re.findall(r"\w+", part.lower())}
            if self._is_them(part) or not self._role_words.isdisjoint(said):
                after_another = False
                continue
            pronoun = references.PRONOUN.search(part)
            before = part[: pronoun.start()] if pronoun else part
            named = references.names_another(before, people, self._role_words, self._is_them)
            of_speaker = english.FIRST_PERSON.search(part) and any(one in part.lower() for one in own_matters)
            if named or (after_another if pronoun else of_speaker):
                foreign.append(place)
            after_another |= named
        return foreign

    def _speakers_matters(self, row: int) -> list[str]:
        """Words that make a part with "I" the speaker's own affair. For a relative's, that is any."""
        speaker = aliases.speaker_of(self._scope, row)
        if any(role.owner == speaker for role in self._roles):
            return [""]
        return [
            str(triple.object).lower()
            for triple in self._scope.facts.triples_of(int(self._scope.episodes.ids[row]))
            if name_key(str(triple.subject)) == speaker and not self._is_them(str(triple.object))
        ]

    def _is_them(self, text: str) -> bool:
        return name_key(text) in self._keys or self._person.is_in(text)
