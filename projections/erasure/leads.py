"""A person's nicknames, addresses and numbers in one scope, to search all scopes for."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import regex

from mnemolog.projections.erasure import mentions
from mnemolog.projections.semantic import english, names
from mnemolog.projections.semantic.triples import name_key

_EMAIL = regex.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,6}")
_PHONE = regex.compile(r"(?<![\w.,/-])\+?\(?\d(?:[ ().-]{0,2}\d){8,14}(?![\w:/-])")
_DATE = regex.compile(r"\d{4}-\d\d-\d\d|\d\d[.-]\d\d[.-]\d{4}")
_SIGNIFICANT_DIGITS = 9  # the rest of a telephone number is a prefix, which may be left off
_FEWEST_DIGITS = 7
_SHORTEST_CODE = 5
_PERSONAL = english.words(
    """email mail phone telephone tel mobile cell fax whatsapp iban passport ssn nino pesel licence license
    account card customer patient employee member tax national insurance social security id handle username"""
)
_QUALIFYING = english.words("has number no address work home personal private bank credit driving user")
_ADDRESSES = english.words("lives_at address has_address home_address postal_address")
_NICKNAMES = english.words("nickname has_nickname goes_by alias known_as aka maiden_name")
_LEAD_CHARS = 80
# Each ends where the lead starts, and begins where its owner's name or pronoun ends.
_OWNING = regex.compile(r"(?:['’]s(?: \p{L}[\p{L}-]*){1,3}(?: is |: ?)| ?[<(])\Z")
_NICKNAME = regex.compile(
    r"(?:(?i:(?:['’]s)? (?:nick ?name|maiden name) (?:is|was)|,? \(?(?:(?:is |also )*known as|goes by|aka"
    r"|a\.k\.a\.|n[ée]e|(?:is )?nicknamed))|(?<=\b(?i:calls?|called) (?:her|him)))"
    r" [\"“'‘]?(?P<name>\p{Lu}[\p{L}\p{M}]+(?: \p{Lu}[\p{L}\p{M}]+)?)"
)
_ENDS_IN_A_PRONOUN = regex.compile(r"\b(?i:she|her|he|his|him)\Z")


class Lead(NamedTuple):
    kind: Literal["name", "nickname", "address", "number"]
    value: str
    certain: bool  # a nickname is so only in the scope that gives it
    origin: str  # reads after the value: "from fact 14"


def given(alias: str) -> Lead:
    """What the caller says is another name, an address or a number of the person's."""
    if has_a_code(alias):
        return Lead("number" if any(map(str.isdigit, alias)) else "address", alias, True, "as given")
    return Lead("name" if " " in name_key(alias) else "nickname", alias, True, "as given")


def in_fact(predicate: str, value: str, origin: str) -> Lead | None:
    """`value` is the object of a fact about the person."""
    words = set(predicate.split("_"))
    if predicate in _NICKNAMES and names.can_be_nickname(name_key(value)):
        return Lead("nickname", value, True, origin)
    if _EMAIL.fullmatch(value):
        return Lead("address", value, words <= _PERSONAL | _QUALIFYING, origin)
    if predicate in _ADDRESSES:  # others may live there too
        return Lead("address", value, False, origin) if has_a_code(value) else None
    if len(value) >= _SHORTEST_CODE and has_a_code(value) and not words.isdisjoint(_PERSONAL | {"number"}):
        # A short number alone may as well be a price or a postcode.
        telling = not value.isdigit() or len(value) >= _FEWEST_DIGITS
        return Lead("number", value, telling and words <= _PERSONAL | _QUALIFYING, origin)
    return None


def in_text(text: str, ends_in_name: Callable[[str], bool], certain: bool, origin: str) -> Iterator[Lead]:
    """`text` is about the person, and `certain` says whether that is sure."""
    for kind, pattern in (("address", _EMAIL), ("number", _PHONE)):
        for found in pattern.finditer(text) if certain else ():
            if not _DATE.search(found[0]):
                before = text[max(found.start() - _LEAD_CHARS, 0) : found.start()]
                owning = _OWNING.search(before)
                owned = owning is not None and ends_in_name(before[: owning.start()])
                yield Lead("address" if kind == "address" else "number", found[0], owned, origin)
    for found in _NICKNAME.finditer(text):
        before = text[max(found.start() - _LEAD_CHARS, 0) : found.start()]
        named = ends_in_name(before)
        if (named or _ENDS_IN_A_PRONOUN.search(before)) and names.can_be_nickname(name_key(found["name"])):
            yield Lead("nickname", found["name"], certain and named, origin)


def test_for(lead: Lead) -> tuple[mentions.Test, str]:
    """Whether a text has the lead; and a hint, which every such text has."""
    digits = "".join(filter(str.isdecimal, lead.value))
    if len(digits) < _FEWEST_DIGITS or regex.search(r"\p{L}", lead.value):
        return mentions.name_test([lead.value]), lead.value
    ending = digits[-_SIGNIFICANT_DIGITS:]
    spelled = regex.compile(r"[ ().-]{0,2}".join(ending) + r"(?!\d)", cache_pattern=False)

    def test(text: str) -> bool:
        for found in spelled.finditer(text):
            # Only this number's own prefix, or a 0 in its place, may be joined to the ending.
            joined = regex.search(r"\d*\Z", text[max(found.start() - len(digits), 0) : found.start()])
            prefix = joined[0].lstrip("0") if joined else ""
            if digits.endswith(prefix + ending) or (
                text[: found.start()].endswith(f"+{prefix}") and len(prefix) <= 3
            ):
                return True
        return False

    return test, digits[-1]


def has_a_code(value: str) -> bool:
    """Whether it is an address or a number, and so no name."""
    return "@" in value or any(map(str.isdigit, value))
