"""Which words can be a person's name or nickname, and which are only a role."""

import re

from mnemolog.projections.semantic import english

_NO_NICKNAMES = (english.NOT_NAMES - english.words("will hope joy faith art")) | english.words(
    """asap pronto stat immediately urgently urgent directly direct anytime sometime first early late
    noon midday midnight afternoon lunchtime overnight weekends weekdays weekly eod eow cob pm
    est pst cet gmt utc mon tue tues wed weds thu thur thurs fri sat sun jan feb mar apr jun jul aug
    sep sept oct nov dec christmas xmas easter thanksgiving halloween spring summer autumn fall winter
    collect old-fashioned paranoid naive stupid silly lazy picky biased cynical sentimental tired"""
)

_NO_NAMES = english.words(
    """wrong incorrect misspelled misspelt spelled spelt missing unknown unimportant irrelevant private
    confidential secret anonymous redacted"""
)

_NUMBERED = re.compile(r"(?:the )?(.*?)(?:[ _#-]{0,2}\d{1,3}|[ _-][a-z])?")


def can_be_name(key: str) -> bool:
    """Whether it may be a name, where the wording says that one follows. June and Hope are names."""
    return _NO_NAMES.isdisjoint(key.split())


def can_be_nickname(key: str) -> bool:
    """Whether it may be a name, where a time or a manner could stand as well, as after "call me"."""
    words = [word.removesuffix("s") if word.endswith("days") else word for word in key.split()]
    return can_be_name(key) and _NO_NICKNAMES.isdisjoint(words) and not any(map(str.isdigit, key))


def is_role(key: str) -> bool:
    """Whether it is a well-known role, perhaps numbered: "customer", "agent_7", "speaker b"."""
    match = _NUMBERED.fullmatch(key)
    return match is not None and match[1] in english.ROLES


DEFAULT_SPEAKER = "user"
