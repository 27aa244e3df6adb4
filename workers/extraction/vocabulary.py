"""The predicates that all extractors share, so that rewordings of one fact give one triple."""

from typing import NamedTuple

from mnemolog.projections.semantic import english, roles
from mnemolog.projections.semantic.triples import predicate_key

SINGLE_VALUED: frozenset[str] = frozenset(
    {"age", "birthday", "born_in", "born_on", "comes_from", "email", "lives_in", "located_in", "married_to"}
    | {"name", "reports_to", "studies_at", "works_at"}
)


def has_one_value(predicate: str) -> bool:
    """Whether a new object replaces the last: an employer, or a manager."""
    return predicate in SINGLE_VALUED or roles.of_predicate(predicate) in roles.ONE_AT_A_TIME


class Sense(NamedTuple):
    predicate: str
    flips: bool  # "hates" is `likes`, negated


def _table(**wordings: str) -> dict[str, Sense]:
    return {
        wording.strip(" !"): Sense(predicate, "!" in wording)
        for predicate, listed in wordings.items()
        for wording in listed.split(",")
    }


# In each table, "!" marks a wording that denies its predicate.

# Verbs that give a fact in the present tense. "I lived in Oslo" says nothing of the present.
STATES = _table(
    likes="like, love, enjoy, adore, prefer, !hate, !dislike, !detest, !loathe, !despise",
    lives_in="live in, reside in",
    works_at="work at, work for",
    works_on="work on",
    works_with="work with",
    is_a="work as",
    studies="study, learn, major in",
    studies_at="study at",
    comes_from="come from",
    has="have, own",
    uses="use, run on",
    depends_on="depend on, require",
    recommends="recommend",
    speaks="speak",
    knows="know",
    plays="play",
    practises="practise, practice",
    teaches="teach",
    eats="eat",
    drinks="drink",
    drives="drive",
    collects="collect",
    manages="manage, lead",
    maintains="maintain",
    reports_to="report to",
    member_of="belong to",
    volunteers_at="volunteer at",
)

# Verbs that give a fact once they have happened. "I am moving to Lima" is a plan.
EVENTS = _table(
    lives_in="move to, relocate to, move back to, settle in, !move out of, !move away from",
    works_at="!resign from, !retire from",
    comes_from="grow up in",
    married_to="marry, !divorce",
    recommends="recommend",
    visited="visit, go to, travel to, be to, fly to",
    attended="attend, participate in, take part in, compete in",
    did="go, go on, go for",
    joined="join, sign up for, enrol in, enroll in",
    started="start, begin, take up, launch",
    founded="found, cofound, co-found",
    finished="finish, complete",
    bought="buy, purchase",
    sold="sell",
    adopted="adopt",
    met="meet",
    read="read",
    watched="watch",
    wrote="write",
    made="make, build, create, bake, cook",
    painted="paint",
    designed="design",
    organised="organise, organize, host",
    won="win",
    lost="lose",
    received="receive",
    acquired="acquire",
    graduated_from="graduate from",
    volunteered_at="volunteer at",
)

# What may stand between a present form of "be" and an object, articles apart.
COMPLEMENTS = _table(
    likes="fan of, into, fond of, keen on, passionate about, crazy about, obsessed with",
    lives_in="based in",
    located_in="located in, headquartered in",
    comes_from="from",
    works_at="employed by, employed at",
    studies_at="student at",
    allergic_to="allergic to",
    afraid_of="afraid of, scared of, terrified of",
    interested_in="interested in",
    married_to="married to",
    engaged_to="engaged to",
    member_of="member of",
    friend_of="friends with, friend of",
    written_in="written in",
    name="named",
)

# Adjectives that are worth keeping as the object of `is`, with the one that they deny.
OPPOSITES = {
    **dict.fromkeys(("forbidden", "banned", "prohibited", "disallowed"), "allowed"),
    "unmarried": "married",
    "unemployed": "employed",
    "unavailable": "available",
    "unsupported": "supported",
    "unsafe": "safe",
    "optional": "required",
    "closed": "open",
}
SYNONYMS = {"permitted": "allowed", "mandatory": "required", "canceled": "cancelled"}
QUALITIES = frozenset({*OPPOSITES, *OPPOSITES.values(), *SYNONYMS, *SYNONYMS.values()}) | english.words(
    """single divorced widowed engaged pregnant retired left-handed right-handed deaf blind colourblind
    colorblind deprecated enabled disabled encrypted red green blue yellow black white brown"""
)
# "I am vegan" and "I am a vegan" are one fact.
KINDS = english.words("vegan vegetarian pescatarian diabetic coeliac celiac")

# What is given up, with the habit that this ends.
HABITS = {
    **dict.fromkeys(english.words("coffee tea caffeine alcohol beer wine soda milk"), "drinks"),
    **dict.fromkeys(english.words("meat beef pork fish dairy cheese gluten bread sugar chocolate"), "eats"),
}

# "My job is ...", "Ana's name is ..."
ATTRIBUTES = {
    "name": "name",
    "full name": "name",
    "age": "age",
    "birthday": "birthday",
    "email": "email",
    "email address": "email",
    "employer": "works_at",
    "hometown": "comes_from",
    "hobby": "likes",
    "hobbies": "likes",
}

# Only a name will do as the object of these: "I live in a flat" must not end "I live in Oslo".
OBJECT_TYPES = {
    **dict.fromkeys(("lives_in", "located_in", "born_in", "comes_from"), "place"),
    **dict.fromkeys(("works_at", "studies_at", "graduated_from", "acquired"), "organisation"),
    **dict.fromkeys(("married_to", "engaged_to", "friend_of", "reports_to", "works_with", "met"), "person"),
    **dict.fromkeys(("name", "knows", "speaks", "written_in"), "other"),
}
PERSONAL = frozenset(
    {"works_at", "works_with", "studies_at", "married_to", "engaged_to", "friend_of", "reports_to", "speaks"}
    | {"allergic_to", "born_in", "born_on", "graduated_from", "lives_in", "met", "likes", "visited"}
)


def relation(noun: str) -> str:
    """The usual word for a relative, a friend or a pet: "mum" is "mother"."""
    return roles.OTHER_WORDS.get(noun, noun)


def _wordings() -> dict[str, Sense]:
    found = dict(COMPLEMENTS)
    for table, forms in ((EVENTS, ("past", "participle")), (STATES, ("base", "third", "ing"))):
        for wording, sense in table.items():
            verb, *rest = wording.split()
            for form in forms:
                found[" ".join([english.inflect(verb, form), *rest])] = sense
    found |= _table(likes="favourite, favorite", age="aged", born_in="was born in", born_on="was born on")
    found |= {noun: Sense(predicate, False) for noun, predicate in ATTRIBUTES.items()}
    return found


_WORDINGS = _wordings()
PREDICATES: frozenset[str] = (
    SINGLE_VALUED | {"is", "allowed_in"} | {sense.predicate for sense in _WORDINGS.values()}
)
_PADDING = english.words("a an the am is are do does big huge really")


def canonical(predicate: str) -> tuple[str, bool]:
    """The shared predicate for a wording, and whether the wording denies it.

    "loves" gives ("likes", False) and "can't stand" ("likes", True). An unknown wording keeps its
    words, and so does a past state such as "lived in".
    """
    key = predicate_key(predicate)
    if key in PREDICATES:
        return key, False
    said = english.tokens(key.replace("_", " ").replace("’", "'").replace("no longer", "not"))
    kept = [word for word in said if word not in english.NEGATORS]
    flips = (len(said) - len(kept)) % 2 == 1
    if flips and kept == ["can", "stand"]:
        return "likes", flips
    if not kept:
        return key, False
    bare = [word for word in kept if word not in _PADDING]
    if not bare and kept[0] in english.BE_NOW:
        return "is_a" if kept[-1] in ("a", "an") else "is", flips
    sense = _WORDINGS.get(" ".join(bare))
    if sense is not None:
        return sense.predicate, sense.flips != flips
    return ("_".join(kept), True) if flips else (key, False)
