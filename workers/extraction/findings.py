"""Collects what an extractor finds in one utterance, in the shared vocabulary and without repeats."""

from dataclasses import replace
from datetime import datetime

from mnemolog.projections.semantic.names import DEFAULT_SPEAKER, label_of
from mnemolog.projections.semantic.triples import Value, name_key, value_key
from mnemolog.workers.extraction import dates, vocabulary
from mnemolog.workers.extraction.base import Extraction, Mention, StatedBelief, Statement, Utterance

_SPEAKER_CHARS = 1000  # "SPEAKER's sister" must still be a valid subject
_NOTHING = Extraction()


class Findings:
    def __init__(self, utterance: Utterance, confidence: float) -> None:
        self.speaker = (utterance.speaker or "").strip()[:_SPEAKER_CHARS] or DEFAULT_SPEAKER
        self.at = utterance.at
        self._confidence = confidence
        self._concepts: dict[str, Mention] = {}
        self._aliases: dict[str, dict[str, str]] = {}
        self._statements: dict[tuple[str, str, str, bool], Statement] = {}
        self._beliefs: dict[str, StatedBelief] = {}
        self._dates: dict[datetime, None] = {}

    @property
    def today(self) -> datetime:
        return dates.day_of(self.at)

    def mention(self, name: str, concept_type: str = "other", alias: str | None = None) -> None:
        key = name_key(name)
        known = self._concepts.get(key)
        if known is None or (known.concept_type == "other" and concept_type != "other"):
            self._concepts[key] = Mention(known.name if known else name, concept_type)
        if alias is not None and name_key(alias) != key:
            self._aliases.setdefault(key, {}).setdefault(name_key(alias), alias)

    def statement(
        self, subject: str, wording: str, value: Value, negated: bool = False, since: datetime | None = None
    ) -> Statement:
        """A statement in canonical form, which is not yet asserted."""
        predicate, flips = vocabulary.canonical(wording)
        if subject.lower() == DEFAULT_SPEAKER == label_of(self.speaker):
            subject = self.speaker
        if predicate == "is" and isinstance(value, str):
            quality = value.lower()
            flips ^= quality in vocabulary.OPPOSITES
            value = vocabulary.OPPOSITES.get(quality) or vocabulary.SYNONYMS.get(quality, value)
            predicate = "is_a" if quality in vocabulary.KINDS else predicate
        negated ^= flips
        # Midnight would put "today I moved" before what was said this morning.
        since = since if since is not None and since < self.today else None
        # "Ana does not live in Oslo" must not end her living in Lima.
        ends_others = vocabulary.has_one_value(predicate) and not negated
        return Statement(subject, predicate, value, negated, self._confidence, since, ends_others)

    def state(self, statement: Statement) -> None:
        subject, predicate, value = statement.subject, statement.predicate, statement.object
        self._statements.setdefault(
            (name_key(subject), predicate, value_key(value), statement.negated), statement
        )
        is_person = subject == self.speaker or predicate in vocabulary.PERSONAL
        self.mention(subject, "person" if is_person else "other")
        if isinstance(value, str) and predicate not in ("is", "name", "email", "birthday"):
            common = "event" if predicate == "attended" else "thing" if value.islower() else "other"
            self.mention(value, vocabulary.OBJECT_TYPES.get(predicate, common))

    def believe(self, claim: str, statement: Statement | None, denied: bool = False) -> None:
        if denied:
            claim = f"It is not so that {claim}"
            if statement is not None:
                parts = statement.subject, statement.predicate, statement.object
                statement = self.statement(*parts, not statement.negated, statement.valid_from)
        self._beliefs.setdefault(name_key(claim), StatedBelief(claim, statement))

    def refer_to(self, day: datetime) -> None:
        self._dates[day] = None

    def extraction(self) -> Extraction:
        if not (self._concepts or self._statements or self._beliefs or self._dates):
            return _NOTHING
        aliases = {key for given in self._aliases.values() for key in given} - self._aliases.keys()
        concepts = (
            replace(mention, aliases=tuple(self._aliases[key].values())) if key in self._aliases else mention
            for key, mention in self._concepts.items()
            if key not in aliases
        )
        return Extraction(
            tuple(concepts),
            tuple(self._statements.values()),
            tuple(self._beliefs.values()),
            tuple(self._dates),
        )
