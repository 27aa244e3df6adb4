"""Finding statements by rule: a subject at the start of a clause, then a verb of the shared vocabulary."""

import re
from dataclasses import replace
from datetime import datetime
from itertools import starmap
from typing import NamedTuple

from mnemolog.projections.semantic import english, roles
from mnemolog.projections.semantic.names import can_be_introduced, can_be_name, can_be_nickname, is_origin
from mnemolog.workers.extraction import names, predicates, vocabulary
from mnemolog.workers.extraction.base import Change, Statement
from mnemolog.workers.extraction.findings import Findings
from mnemolog.workers.extraction.phrases import Phrase, Reader
from mnemolog.workers.extraction.predicates import Claim, Verb
from mnemolog.workers.extraction.reading import Passage

_BREAKS = english.words(", ; : - – — ( and but because so though although")
_OPENERS = english.FILLERS | english.ADVERBS | english.words("and but so plus * the day before")
_OPENERS -= {"once", "only", "the", "please"}
_FAVOURITE = english.words("favourite favorite fav fave")
_RANKS = english.words("all-time absolute very best older younger little big good close old new baby twin")
_HOUSEHOLD = english.RELATIONS | english.GROUPS
_PAST_ONLY = english.words("formerly previously until")
# What is said of "the server" or "dogs" is kept only for these; the rest is mostly figures of speech.
_OF_THINGS = english.words("is allowed_in uses depends_on located_in written_in eats")
_RELATIONS = english.RELATIONS | roles.ONE_AT_A_TIME
# "I also work at Brill" leaves the first employer alone, and "I'm working at Brill today" names none.
_CAN_BE_SEVERAL = english.words("works_at studies_at lives_in reports_to")
_BESIDES = re.compile(
    r"\b(?:also|too|as well|on the side|the weekend"
    rf"|(?:weekend|evening|summer|{'|'.join(english.WEEKDAYS)})s)\b"
)
FOR_NOW = re.compile(
    r"\b(?<!as of )(?<!since )(?<!from )(?<!starting )"
    r"(?:today|tonight|temporarily|this (?:morning|afternoon|evening|week|weekend))\b"
)
_NO_PARTY = english.FUNCTION_WORDS - english.words("i the my our will")
_TELLING = predicates.VERB_WORDS | english.BE_NOW | _RELATIONS


class Subject(NamedTuple):
    names: tuple[str, ...]
    end: int
    kind: str  # speaker, we, name, relative or thing
    implied: tuple[tuple[str, str, str], ...] = ()  # "my sister Ana" says who Ana is


class ClauseParser:
    """Parses the sentences of one utterance in order, so that "she" can mean the last person named."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._last: Subject | None = None

    def __call__(self, passage: Passage) -> list[Statement]:
        reader = passage.reader
        words = reader.words
        found: list[Statement] = []
        subject: Subject | None = None
        earlier, self._last = self._last, None
        end, says_is = 0, not english.BE_NOW.isdisjoint(words)
        for start in range(passage.asserted):
            if (start and words[start - 1] not in _BREAKS) or start < end:
                continue
            if _TELLING.isdisjoint(words[start:]):
                break  # without a verb or a relative, no subject is worth reading
            i = _after_openers(passage, start)
            verb = predicates.verb_at(reader, i) if subject and words[start - 1] in ("and", "but") else None
            if verb is None:
                subject = self._subject(reader, i, self._last or earlier)
                if subject is None:
                    continue
                if says_is and (special := self._attribute(passage, i) or self._favourite(reader, i)):
                    found += _qualified(passage, special, start, i, False)
                else:
                    found += starmap(self._findings.statement, subject.implied)
                    verb = predicates.verb_at(reader, subject.end)
                if subject.kind in ("name", "relative") and len(subject.names) == 1 and verb:
                    self._last = subject
            if verb is None or subject is None or verb.end > passage.asserted:
                subject = None
                continue
            if claims := self._claims(passage, subject, verb):
                end = max(claim.end for claim in claims)
                found += self.statements(passage, subject, claims, start, end)
                if self._last and any(c.predicate == "met" for c in claims):
                    self._last = None
            else:
                end = verb.end
                if verb.tense != "present":
                    subject = None  # "I used to live in Oslo and work at Acme"
        return found

    def _claims(self, passage: Passage, subject: Subject, verb: Verb) -> list[Claim]:
        reader = passage.reader
        fitting = [claim for claim in predicates.claims(reader, verb) if fits(reader, subject, verb, claim)]
        return fitting or self._identity(passage, subject, verb)

    def statements(
        self, passage: Passage, subject: Subject, claims: list[Claim], start: int, end: int
    ) -> list[Statement]:
        found = []
        for claim in claims:
            if claim.predicate == "lives_in" and claim.is_event and _recalls_the_past(passage):
                continue
            holds, since = timing(passage, start, end, claim.is_event, self._findings.today)
            for name in subject.names if holds else ():
                said = self._findings.statement(name, claim.predicate, claim.value, claim.negated, since)
                found += _qualified(passage, [said], start, end, claim.is_event)
                found += self._named_relative(passage.reader, name, claim)
        return found

    def _named_relative(self, reader: Reader, owner: str, claim: Claim) -> list[Statement]:
        """ "I have a dog named Rex"."""
        noun = reader.words[claim.end - 1]
        if claim.predicate in ("has", "adopted") and noun in english.RELATIONS and not claim.negated:
            name = reader.name(claim.end + 1) if reader.words[claim.end] in ("named", "called") else None
            if name:
                return [self._findings.statement(owner, f"has_{vocabulary.relation(noun)}", name.text)]
        return []

    def _subject(self, reader: Reader, i: int, last: Subject | None) -> Subject | None:
        word = reader.words[i]
        if word == "we":
            return Subject((reader.speaker,), i + 1, "we")
        if word in ("he", "she"):
            return last and Subject(last.names, i + 1, last.kind)
        first = party(reader, i)
        if first and reader.words[first.end] == "and" and (second := party(reader, first.end + 1)):
            kind = "thing" if "thing" in (first.kind, second.kind) else "we"
            return Subject(first.names + second.names, second.end, kind, first.implied + second.implied)
        return first

    def _attribute(self, passage: Passage, i: int) -> list[Statement]:
        """ "My name is Ana", "Ana's favourite band is Queen", "my sister is Ana"."""
        reader = passage.reader
        words = reader.words
        is_ours = words[i] == "our"
        owner, i = _owner(reader, i)
        if owner is None:
            return []
        j = next((j for j in range(i + 1, i + 6) if words[j] in english.BE_NOW), None)
        if j is None or not all(word[:1].isalpha() for word in words[i:j]):
            return []
        noun = words[_after_ranks(reader, i) : j]
        if noun and noun[0] in _FAVOURITE:
            predicate = "likes"
        elif len(noun) == 1 and noun[0] in _RELATIONS:
            predicate = f"has_{vocabulary.relation(noun[0])}"
            j += words[j + 1] in ("called", "named")
        elif (predicate := vocabulary.ATTRIBUTES.get(" ".join(noun), "")) == "":
            return []
        j = reader.skip(j + 1, english.ADVERBS)
        negated = words[j] == "not"
        j += negated
        if (
            predicate.startswith("has_")
            and words[j - 1] not in ("called", "named")
            and not _is_person(reader, j)
        ):
            return []  # "my sister is a nurse" does not name her
        if negated and predicate == "likes":  # what is not the favourite may still be liked
            return []
        if predicate == "age" and words[j].isdecimal() and len(words[j]) < 4:
            return [self._findings.statement(owner, "age", int(words[j]), negated)]
        if predicate == "birthday":
            days = [dated.day for dated in passage.dates if j <= dated.start <= j + 2]
            values = [f"{day.day} {english.MONTHS[day.month - 1].title()}" for day in days]
        else:
            listed = predicates.objects(reader, predicate, j, negated)
            values = [str(claim.value) for claim in listed]
        if predicate == "name":
            values = [value for value in values if can_be_name(value.lower())]
        if predicate == "name" and values and not negated and not is_ours:
            self._findings.mention(owner, "person", values[0])
        return [self._findings.statement(owner, predicate, value, negated) for value in values]

    def _favourite(self, reader: Reader, i: int) -> list[Statement]:
        """ "Jazz is my favourite", "Ana is my sister"."""
        words = reader.words
        if "my" not in words and "'s" not in words:
            return []
        phrase = reader.noun_phrase(i)
        if phrase is None or words[phrase.end] not in english.BE_NOW:
            return []
        j = reader.skip(phrase.end + 1, english.ADVERBS)
        negated = words[j] == "not"
        j += negated + 2 * (words[j : j + 2] == ["one", "of"])
        owner, j = _owner(reader, j)
        j = _after_ranks(reader, j)
        if owner is not None and words[j].removesuffix("s") in _FAVOURITE and not negated:
            return [self._findings.statement(owner, "likes", phrase.text)]
        is_named = phrase.is_name and words[i] not in english.NOT_NAMES and not words[i].endswith("ing")
        after = words[j + 1 + (words[j + 1] == "now")]
        ends_there = not after.isalpha() and after != "'s"
        if owner is not None and is_named and words[j] in _RELATIONS and ends_there:
            predicate = f"has_{vocabulary.relation(words[j])}"
            return [self._findings.statement(owner, predicate, phrase.text, negated)]
        return []

    def _identity(self, passage: Passage, subject: Subject, verb: Verb) -> list[Claim]:
        """ "I am 34", "I am Maya", "I was born on 3 May 1990"."""
        words, i = passage.reader.words, verb.end
        if verb.lemma != "be" or verb.negated or subject.kind not in ("speaker", "name", "relative"):
            return []
        if words[i : i + 2] == ["born", "on"]:
            stated = [d for d in passage.dates if d.start <= i + 3 and str(d.day.year) in words[d.end - 1]]
            return [Claim("born_on", dated.day, False, dated.end) for dated in stated[:1]]
        if subject.kind == "speaker" and verb.tense == "present" and (name := _own_name(passage.reader, i)):
            return [Claim("name", name.text, False, name.end)]
        is_age = words[i].isdecimal() and len(words[i]) < 3 and words[i + 1] in ("", ".", ",", "and", "now")
        return [Claim("age", int(words[i]), False, i + 1)] if is_age and verb.tense == "present" else []


def timing(
    passage: Passage, start: int, end: int, is_event: bool, today: datetime
) -> tuple[bool, datetime | None]:
    """Whether the clause over these tokens holds by now, and the day from which it does."""
    words, end = passage.reader.words, _clause_end(passage, end)
    if not _PAST_ONLY.isdisjoint(words[start:end]):
        return False, None
    for dated in passage.dates:
        leads = dated.end == start - 1 and words[dated.end] == "," and dated.start <= 3
        if leads or start <= dated.start < end:
            if dated.day > today:
                return False, None
            if is_event or "since" in words[max(dated.start - 1, 0) : dated.start + 1]:
                return True, dated.day
    return True, None


def _qualified(
    passage: Passage, found: list[Statement], start: int, end: int, is_event: bool
) -> list[Statement]:
    """The statements of the clause over these tokens, of which a second or a passing one ends no other."""
    kept = []
    for statement in found:
        predicate = statement.predicate
        if predicate in _CAN_BE_SEVERAL or (statement.single_valued and roles.of_predicate(predicate)):
            words, last = passage.reader.words, _clause_end(passage, end)
            clause = " ".join(words[start : last + 2 * (words[last + 1] == "too")])
            if start and words[start - 1] == "," and start <= 3 and words[0] != "also":  # "On Sundays, I ..."
                clause = " ".join([*words[: start - 1], clause])
            if not is_event and FOR_NOW.search(clause):
                continue
            if (
                statement.single_valued
                and _BESIDES.search(clause)
                and (predicate != "lives_in" or not is_event)
            ):
                statement = replace(statement, single_valued=False, change=Change.Also)
        kept.append(statement)
    return kept


def _clause_end(passage: Passage, end: int) -> int:
    while end < passage.reader.length and passage.reader.words[end] not in _BREAKS:
        end += 1
    return end


def _after_ranks(reader: Reader, i: int) -> int:
    """ "My old friend" is a friend, but "my old boss" is no longer the boss."""
    end = reader.skip(i, _RANKS)
    return i if "old" in reader.words[i:end] and reader.words[end] in roles.ONE_AT_A_TIME else end


def _is_person(reader: Reader, i: int) -> bool:
    name = reader.name(i)
    return name is not None and not is_origin(name.text.lower())


def _own_name(reader: Reader, i: int) -> Phrase | None:
    """What follows "I am", if it is a name and the clause ends with it."""
    name = reader.name(i)
    if name is None or name.text.isupper() or reader.words[name.end] not in _BREAKS | {"", ".", "!", "from"}:
        return None
    key = name.text.lower()
    described = is_origin(key) or key in vocabulary.QUALITIES or key in vocabulary.KINDS
    return name if can_be_nickname(key) and can_be_introduced(key) and not described else None


def _recalls_the_past(passage: Passage) -> bool:
    """A move "when I was young" or "as a child" says little of where someone lives now."""
    words = passage.said.words
    return ("when" in words and "was" in words) or not {"kid", "child"}.isdisjoint(words)


def _after_openers(passage: Passage, i: int) -> int:
    reader = passage.reader
    i = reader.skip(i, _OPENERS)
    k = i + (reader.words[i] == "please")
    if reader.words[k] in ("remember", "note") and reader.words[k + 1] == "that":
        i = k + 2
    for dated in passage.dates:
        if dated.start == i or (dated.start == i + 1 and reader.words[i] in ("in", "on", "since", "the")):
            return reader.skip(dated.end, _OPENERS)
    return i


def _owner(reader: Reader, i: int) -> tuple[str | None, int]:
    if reader.words[i] in ("my", "our"):
        return reader.speaker, i + 1
    name = _leading_name(reader, i)
    return (name.text, name.end + 1) if name and reader.words[name.end] == "'s" else (None, i)


def _leading_name(reader: Reader, i: int) -> Phrase | None:
    word = reader.words[i]
    return None if word in english.NOT_NAMES and reader.tokens[i] != "Will" else reader.name(i)


def party(reader: Reader, i: int) -> Subject | None:
    words = reader.words
    if words[i] == "i":
        return Subject((reader.speaker,), i + 1, "speaker")
    if words[i] in _NO_PARTY:
        return None
    if words[i : i + 2] == ["the", "user"] and words[i + 2] in predicates.FINITE_WORDS:
        return Subject(("user",), i + 2, "speaker")
    owner, j = _owner(reader, i)
    if owner is not None and (possession := _possession(reader, owner, j)):
        return possession
    name = _leading_name(reader, i)
    if name and (words[name.end] in predicates.VERB_WORDS or not _is_noun(reader, name.end)):
        end = name.end
        if alias := names.alias_after(reader, end):
            end = alias.end + (words[alias.end] in (",", ")"))
        return Subject((name.text,), end, "name")
    start = end = i + (words[i] == "the")
    while end - start < 3 and _is_noun(reader, end) and words[end] not in predicates.FINITE_WORDS:
        end += 1
    if end == start or words[end - 1] in english.NOT_NAMES or words[start] in english.NOT_NAMES:
        return None
    return Subject((" ".join(reader.tokens[start:end]),), end, "thing")


def _possession(reader: Reader, owner: str, i: int) -> Subject | None:
    words = reader.words
    i = _after_ranks(reader, i)
    noun = words[i]
    if noun in english.RELATIONS:
        comma = words[i + 1] == ","
        name = reader.name(i + 1 + comma)
        if name and words[name.end] != "'s":
            implied = ((owner, f"has_{vocabulary.relation(noun)}", name.text),)
            return Subject((name.text,), name.end + (comma and words[name.end] == ","), "name", implied)
    end = i
    while end - i < 4 and _is_noun(reader, end) and (end == i or words[end] not in predicates.VERB_WORDS):
        end += 1
    if end == i:
        return None
    is_relative = end == i + 1 and (noun in english.RELATIONS or noun in english.GROUPS)
    name_text = reader.owned(owner, " ".join(reader.tokens[i:end]))
    return Subject((name_text,), end, "relative" if is_relative else "thing")


def _is_noun(reader: Reader, i: int) -> bool:
    return reader.words[i][:1].isalnum() and reader.words[i] not in english.FUNCTION_WORDS


def fits(reader: Reader, subject: Subject, verb: Verb, claim: Claim) -> bool:
    """Whether this kind of subject can be trusted with the claim."""
    if subject.kind == "thing":
        return claim.predicate in _OF_THINGS
    if subject.kind == "we" and len(subject.names) == 1:
        is_general = claim.predicate == "has" and reader.words[claim.end - 1] not in _HOUSEHOLD
        return claim.predicate not in ("is_a", "is", "age") and not is_general  # "we all have limits"
    if subject.kind != "name":
        return True
    name, word = subject.names[0], reader.words[verb.end - 1]
    if name.endswith("ing") and len(name) > 5 and claim.predicate in ("is_a", "has", "made", "teaches"):
        return False  # "Dancing is a release"
    # A bare verb after a name is a command ("Tom, use Postgres") or no verb ("Cities like Oslo").
    is_bare = (
        verb.tense == "present" and word == verb.lemma and reader.words[subject.end] not in ("does", "can")
    )
    return not is_bare or (name.endswith("s") and (word != "like" or verb.negated))
