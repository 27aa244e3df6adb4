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

# "I'm South African" and "I'm Senior Engineer" have the shape of a name.
_DESCRIBING = english.ROLES | english.words(
    """north south east west northern southern eastern western middle native latin african asian american
    european indian canadian irish catholic orthodox senior junior chief head lead vice director engineer
    officer president team type stage positive negative sorry"""
)
_ORIGINS = english.words(
    """american african asian european indian canadian irish english british scottish welsh french german
    dutch danish swedish norwegian finnish icelandic polish czech slovak hungarian romanian bulgarian serbian
    croatian greek italian spanish portuguese swiss austrian belgian russian ukrainian turkish israeli
    palestinian lebanese syrian iraqi iranian persian arab saudi egyptian moroccan nigerian ghanaian kenyan
    ethiopian somali pakistani bangladeshi nepali afghan chinese taiwanese japanese korean thai vietnamese
    filipino filipina malaysian indonesian singaporean australian aussie kiwi mexican cuban jamaican brazilian
    argentinian chilean colombian peruvian venezuelan latino latina hispanic catholic protestant christian
    muslim jewish hindu sikh buddhist mormon"""
)

_NUMBERED = re.compile(r"(?:the )?(.*?)(?:[ _#-]{0,2}\d{1,3}|[ _-][a-z])?")


def can_be_name(key: str) -> bool:
    """Whether it may be a name, where the wording says that one follows. June and Hope are names."""
    return _NO_NAMES.isdisjoint(key.split())


def can_be_nickname(key: str) -> bool:
    """Whether it may be a name, where a time or a manner could stand as well, as after "call me"."""
    words = [word.removesuffix("s") if word.endswith("days") else word for word in key.split()]
    return can_be_name(key) and _NO_NICKNAMES.isdisjoint(words) and not any(map(str.isdigit, key))


def is_origin(key: str) -> bool:
    """Whether it is a nationality or a faith, which has a capital like a name: "Italian"."""
    return _ORIGINS.issuperset(re.split("[ -]", key))


def can_be_introduced(key: str) -> bool:
    """Whether it may be a name, where a description could stand as well, as after "I am"."""
    return can_be_name(key) and _DESCRIBING.isdisjoint(key.split())


def is_relation(key: str) -> bool:
    """Whether it names someone by what they are to another: "user's sister"."""
    return "'s " in key


def is_role(key: str) -> bool:
    """Whether it is a well-known role, perhaps numbered: "customer", "agent_7", "speaker b"."""
    match = _NUMBERED.fullmatch(key)
    return match is not None and match[1] in english.ROLES


DEFAULT_SPEAKER = "user"
USER_OF = f"{DEFAULT_SPEAKER} of "  # before an id, it makes a speaker who is one user among several


def label_of(speaker: str) -> str:
    """What a speaker is called in talk, and so in search: an id is no part of that."""
    return DEFAULT_SPEAKER if speaker.startswith(USER_OF) else speaker
