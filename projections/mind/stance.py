"""Judging, without a model, whether an episode supports a belief, contradicts it, or does neither."""

import re
from typing import NamedTuple

from mnemolog.projections.mind.belief_types import Belief, Stance
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.terms import STOP_BIT, is_negated, terms, words

_SENTENCE = re.compile(r"(?:[^.!?;\n]|\.(?=\w))+[.!?;]*")
_BUT = re.compile(r"\b(?:but|although|though|whereas|while|because)\b", re.IGNORECASE)
_DOUBT = re.compile(
    r"\?|\b(?:if|whether|unless|maybe|perhaps|might|would|could|should|suppose|wish|hope|wonder|want)s?\b"
)
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in {
        r"\b(?:can['’]?t|cannot) (?:stand|bear)\b": "hate",
        r"\b(?:no longer|cannot|won['’]t|gave up|given up|(?<!is )(?<!are )used to)\b|n['’]t\b": " not",
        r"\bfar from\b": "not",
        r"\b(?:not only|no doubt|nothing beats)\b": "",
    }.items()
]
_TOKEN = re.compile(r"\d+(?:[.:]\d+)+|['’]s\b|\w+|,")
_ENDINGS = frozenset({"stopped", "quit", "false", "untrue", "doubt"})
_FIRST_PERSON = frozenset({"i", "my", "me"})
# Words for one thing, and after the bar for its opposite.
_SCALES = """
    like love enjoy adore prefer fond favourite favorite | hate dislike detest loathe despise
    good great excellent wonderful delicious | bad awful terrible horrible disgusting
    work employed | left quit resigned fired
    fast quick | slow sluggish
    cheap inexpensive affordable | expensive pricey costly
    safe secure | unsafe insecure dangerous
    reliable stable dependable | unreliable unstable flaky
    allowed permitted | forbidden banned prohibited
    open | closed shut
    easy simple | hard difficult
    big large huge | small tiny
    happy glad | unhappy sad
    quiet | loud noisy
    pass succeed | fail
    punctual | late
    hot warm | cold
    enabled | disabled
    available | unavailable
    honest | dishonest
"""
_SENSES = {
    terms(word)[0]: (terms(line.split()[0])[0], bool(opposed))
    for line in _SCALES.strip().splitlines()
    for opposed, side in enumerate(line.split("|"))
    for word in side.split()
}
_NUMBERS = {
    "two": 2,
    "three": 3,
    "four": 4,
    "five": 5,
    "six": 6,
    "seven": 7,
    "eight": 8,
    "nine": 9,
    "ten": 10,
}
# Where a claim has one of these, another of the same kind in its place contradicts it.
_KINDS = {
    "number": re.compile("|".join([r"\d.*", *_NUMBERS])),
    "weekday": re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?"),
    "month": re.compile(r"(?:janu|febru)ary|march|april|ju(?:ne|ly)|august|(?:septem|octo|novem|decem)ber"),
}


class _Word(NamedTuple):
    text: str
    sense: int | str | None  # None for a word that only holds the sentence together
    opposed: bool
    negates: bool
    is_name: bool
    kind: str | None


def judge(scope: Scope, belief: Belief, row: int) -> Stance:
    """An episode's stance, from its triples or else its last clause that has the claim's words."""
    return _by_triples(scope, belief, row) or _by_words(
        belief.claim, scope.episodes.texts[row], scope.episodes.speakers[row]
    )


def denies(text: str) -> bool:
    """Whether it has an odd number of negations and of words such as "hate" or "awful"."""
    return sum(word.negates or word.opposed for word in _read(text, None)) % 2 == 1


def _by_triples(scope: Scope, belief: Belief, row: int) -> Stance | None:
    if belief.triple is None:
        return None
    facts = scope.facts
    claimed = facts.graph.statement(belief.triple.key)
    cited = [index for index in facts.citing([int(scope.episodes.ids[row])]) if facts.alive[index]]
    for index in sorted(cited, key=lambda index: -facts.assertions[index].order):
        said = facts.statement(index)
        if said in (claimed, claimed.opposite):
            return Stance.Supports if said == claimed else Stance.Contradicts
        if (
            said.slot == claimed.slot
            and facts.assertions[index].event.supersede
            and not (said.negated or claimed.negated)
        ):
            return Stance.Contradicts
    return None


def _by_words(claim: str, text: str, speaker: str | None) -> Stance:
    claimed, own_doubts = _read(claim, None), set(_DOUBT.findall(claim.lower()))
    if any(word.is_name for word in claimed):
        claimed = [word for word in claimed if word.text not in _FIRST_PERSON]
    for sentence in reversed(_SENTENCE.findall(text)):
        if own_doubts.issuperset(_DOUBT.findall(sentence.lower())):
            for clause in reversed(_BUT.split(sentence)):
                if stance := _compare(claimed, _read(clause, speaker)):
                    return stance
    return Stance.Unrelated


def _read(text: str, speaker: str | None) -> list[_Word]:
    for pattern, plain in _REWRITES:
        text = pattern.sub(plain, text)
    read = []
    for token in _TOKEN.findall(text):
        for part in _TOKEN.findall(speaker) if speaker and token.lower() in _FIRST_PERSON else [token]:
            pieces = [part.lower()] if part.isascii() or part == "’s" else words(part)
            read += [_word(piece.replace("’", "'"), part[0].isupper()) for piece in pieces]
    return read


def _word(text: str, capitalised: bool) -> _Word:
    term, negates = terms(text)[0], is_negated(text) or text in _ENDINGS
    kind = next((name for name, pattern in _KINDS.items() if pattern.fullmatch(text)), None)
    if kind == "number":
        return _Word(text, str(_NUMBERS.get(text, text)), False, False, False, kind)
    if term not in _SENSES and (negates or term & STOP_BIT or text in (",", "ca")):
        return _Word(text, None, False, negates, False, None)
    return _Word(text, *_SENSES.get(term, (term, False)), negates, capitalised and not kind, kind)


def _compare(claimed: list[_Word], said: list[_Word]) -> Stance | None:
    wanted = [word for word in claimed if word.sense is not None]
    own = {word.sense for word in wanted}
    places, replaced = list[int](), False
    for word in wanted:
        found = [i for i, other in enumerate(said) if other.sense == word.sense]
        if not found and word.kind:
            found = [i for i, other in enumerate(said) if other.kind == word.kind and other.sense not in own]
            replaced = True
        if not found:
            return None
        places.append(next((i for i in found if i > max(places, default=-1)), found[0]))
    if not places or _about_another(said, places):
        return None
    start = max((i for i in range(min(places)) if said[i].text in (",", "and")), default=0)
    negated = sum(said[i].negates for i in range(start, max(places)) if i not in places) % 2 == 1
    claim_negated = sum(word.negates for word in claimed if word.sense is None) % 2 == 1
    opposed = sum(word.opposed != said[i].opposed for word, i in zip(wanted, places, strict=True)) % 2 == 1
    if replaced:
        return None if negated or claim_negated or opposed else Stance.Contradicts
    if opposed and negated:  # "not slow" is short of "fast"
        return None
    return Stance.Supports if negated ^ opposed == claim_negated else Stance.Contradicts


def _about_another(said: list[_Word], places: list[int]) -> bool:
    """Whether the claim's words are there, but someone else is the subject."""
    if len(places) < 2:
        return False
    subject, verb, last = places[0], places[1], places[-1]
    swapped = any(said[i].is_name and i < verb for i in places[2:]) and verb < subject
    if swapped or last < verb < subject:
        excuses = ("by",) if swapped and said[subject].is_name else ("by", "is", "are")
        return all(word.text not in excuses for word in said[min(places) : subject])
    between = said[subject + 1 : verb]
    owned = bool(between) and between[0].text == "'s" and any(word.sense for word in between[1:2])
    joined = bool(between) and between[0].text == "and"
    return owned or (
        not joined and any(word.is_name and word.sense != said[subject].sense for word in between)
    )
