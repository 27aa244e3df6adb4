"""Reading what is said of a subject: the verb with its tense and negation, and then its objects."""

from typing import NamedTuple

from mnemolog.projections.semantic import english
from mnemolog.projections.semantic.triples import Value
from mnemolog.workers.extraction import vocabulary
from mnemolog.workers.extraction.phrases import Phrase, Reader

_MAX_OBJECTS = 12
_ONGOING = english.words("live work study learn use major volunteer teach practise practice")
_LASTING = english.words("always since for")
_STRESS = english.ARTICLES | english.ADVERBS | english.words("big huge massive real such so proud")
_CLAUSE_ENDS = english.words(". ! , ; : - – — ( ) and but or nor because so though although") | {""}
_HARMLESS = english.ADVERBS | english.words("at all much either any more longer a lot whatsoever")
# After these the phrase was a subject ("I know Tom is ..."), or is narrowed ("I like people who ...").
_CONTINUES = english.AUXILIARIES | english.words("than or / = *")
_NARROWS = english.PRONOUNS | english.QUESTION_WORDS | english.words("that the a an my your to until except")
_AT_A_BUSINESS = english.words("works_at studies_at graduated_from volunteers_at visited joined")
_LIKED = english.words("fan lover enthusiast")


class Verb(NamedTuple):
    lemma: str
    tense: str  # present, ongoing, perfect, past
    negated: bool
    end: int


class Claim(NamedTuple):
    predicate: str
    value: Value
    negated: bool
    end: int
    is_event: bool = False


def _verb_forms() -> dict[str, dict[str, str]]:
    lemmas = sorted({wording.split()[0] for wording in (*vocabulary.STATES, *vocabulary.EVENTS)})
    forms = {
        form: {english.inflect(lemma, form): lemma for lemma in [*lemmas, "get", "give", "leave", "stop"]}
        for form in ("base", "third", "ing", "past", "participle")
    }
    forms["present"] = forms["base"] | forms["third"] | dict.fromkeys(english.BE_NOW, "be")
    for form in ("past", "participle"):
        forms[form] |= {"travelled": "travel", "got": "get", "quit": "leave", "stopped": "stop"}
    forms["past"]["were"] = "be"
    return forms


_FORMS = _verb_forms()
VERB_WORDS = frozenset(word for forms in _FORMS.values() for word in forms) | english.AUXILIARIES
FINITE_WORDS = frozenset({*_FORMS["third"], *_FORMS["past"]}) | english.PAST_FORMS | english.AUXILIARIES


def verb_at(reader: Reader, i: int) -> Verb | None:
    words = reader.words
    i, negated = _adverbs(reader, i, False)
    first = words[i]
    if first not in VERB_WORDS:
        return None
    j, denied = _adverbs(reader, i + 1, negated)
    second = words[j]
    if first == "can":
        if denied and second in ("stand", "bear", "abide"):
            return Verb("like", "present", True, j + 1)
        is_ability = second == "speak" or (denied and second == "eat")  # "we can play chess" is a proposal
        return Verb(second, "present", denied, j + 1) if is_ability else None
    if first in ("do", "does") and second in _FORMS["base"]:
        return Verb(second, "present", denied, j + 1)
    if first in ("have", "has", "'s"):
        if second == "got":
            return Verb("have", "present", denied, j + 1)
        k = reader.skip(j + 1, english.ADVERBS)
        if second == "been" and words[k] in _FORMS["ing"]:
            return None if denied else Verb(_FORMS["ing"][words[k]], "ongoing", False, k + 1)
        if second in _FORMS["participle"] and (not denied or "never" in words[i:j]):
            return Verb(_FORMS["participle"][second], "perfect", denied, j + 1)
    if first in english.BE_NOW:
        if second in _FORMS["ing"]:
            return Verb(_FORMS["ing"][second], "ongoing", denied, j + 1)
        return Verb("be", "present", denied, j)
    for tense in ("past", "present"):
        if first in _FORMS[tense]:
            return Verb(_FORMS[tense][first], tense, negated, i + 1)
    return None


def _adverbs(reader: Reader, i: int, negated: bool) -> tuple[int, bool]:
    words = reader.words
    while True:
        if words[i] in english.NEGATORS and words[i + 1] not in ("only", "just", "always"):
            negated = not negated
        elif words[i] == "no" and words[i + 1] == "longer":
            negated, i = not negated, i + 1
        elif words[i] not in english.ADVERBS and words[i] not in ("both", "all"):
            return i, negated
        i += 1


def claims(reader: Reader, verb: Verb) -> list[Claim]:
    """What follows the verb, as far as it is a fact in the shared vocabulary."""
    words, i = reader.words, verb.end
    lasts = verb.tense == "perfect" and not _LASTING.isdisjoint(words[max(i - 2, 0) : i] + words[i + 1 :])
    if verb.lemma == "be" and (words[i] != "to" or verb.tense != "perfect"):
        if words[i] == "born":
            return objects(reader, "born_in", i + 2, verb.negated) if words[i + 1] == "in" else []
        return _complement(reader, i, verb.negated) if verb.tense == "present" or lasts else []
    if verb.tense in ("past", "perfect"):
        if found := _change(reader, verb) or _by_table(reader, verb, vocabulary.EVENTS):
            return [claim._replace(is_event=True) for claim in found]
        lasts = lasts or (verb.tense == "perfect" and verb.negated and verb.lemma == "like")
        return _by_table(reader, verb, vocabulary.STATES) if lasts else []
    if verb.tense == "ongoing" and verb.lemma not in _ONGOING and words[i - 3 : i - 1] != ["have", "been"]:
        return []
    return _by_table(reader, verb, vocabulary.STATES)


def _change(reader: Reader, verb: Verb) -> list[Claim]:
    """The start or the end of a state: "started working at Acme", "stopped eating meat", "got a dog"."""
    words, i = reader.words, verb.end
    if verb.negated:
        return []
    quits = words[i - 1] == "quit"
    if verb.lemma == "give" and words[i] == "up":
        verb, i = verb._replace(lemma="stop"), i + 1
    if (quits or verb.lemma == "stop") and words[i] in vocabulary.HABITS:
        return [c for c in objects(reader, vocabulary.HABITS[words[i]], i, True) if c.end == i + 1]
    if verb.lemma == "leave" and words[i + 1 : i + 3] == ["job", "at"] and words[i] in ("my", "his", "her"):
        return objects(reader, "works_at", i + 3, True)
    if quits and reader.name(i):  # "I left Oslo" is no notice
        return objects(reader, "works_at", i, True)
    if verb.lemma in ("start", "begin", "stop", "leave") and words[i] in _FORMS["ing"]:
        inner = Verb(_FORMS["ing"][words[i]], "present", verb.lemma in ("stop", "leave"), i + 1)
        return _by_table(reader, inner, vocabulary.STATES)
    if verb.lemma == "get" and words[i : i + 3] == ["a", "job", "at"]:
        return objects(reader, "works_at", i + 3, False)
    if verb.lemma == "get" and words[i] in ("a", "an"):
        pet = reader.noun_phrase(i)
        return objects(reader, "has", i, False) if pet and pet.head in english.PETS else []
    if verb.lemma == "move" and words[i] == "from" and (origin := reader.name(i + 1)):
        return objects(reader, "lives_in", origin.end + 1, False) if words[origin.end] == "to" else []
    return []


def _by_table(reader: Reader, verb: Verb, table: dict[str, vocabulary.Sense]) -> list[Claim]:
    words, i = reader.words, verb.end
    for extra in (2, 1, 0):
        if sense := table.get(" ".join([verb.lemma, *words[i : i + extra]])):
            break
    else:
        return []
    i += extra
    negated = verb.negated != sense.flips
    if verb.negated and sense.flips:  # "I don't hate jazz" is short of liking it
        return []
    if sense.predicate == "did" and not extra and not words[i].endswith("ing"):
        return []
    if sense.predicate == "is_a":
        return _kind(reader, i, negated)
    if sense.predicate == "likes" and words[i] == "to":
        return _pastime(reader, i + 1, negated)
    if sense.predicate == "likes" and words[i : i + 2] == ["listening", "to"]:
        i += 2
    if words[i] == "no" and sense.predicate == "has":
        i, negated = i + 1, not negated
    return objects(reader, sense.predicate, i, negated)


def _pastime(reader: Reader, i: int, negated: bool) -> list[Claim]:
    """ "I like to swim" is "I like swimming"."""
    word = reader.words[i]
    if not word.isalpha() or word in english.FUNCTION_WORDS:
        return []
    activity = english.inflect(word, "ing")
    rest = reader.noun_phrase(i + 1)
    end = rest.end if rest else i + 1
    if activity in english.VAGUE or reader.words[end] not in _CLAUSE_ENDS:
        return []
    return [Claim("likes", f"{activity} {rest.text}" if rest else activity, negated, end)]


def _complement(reader: Reader, i: int, negated: bool) -> list[Claim]:
    words = reader.words
    j = reader.skip(i, _STRESS)
    for length in (2, 1):
        if sense := vocabulary.COMPLEMENTS.get(" ".join(words[j : j + length])):
            return objects(reader, sense.predicate, j + length, negated)
    if words[j].isdecimal() and len(words[j]) < 4 and words[j + 1 : j + 3] == ["years", "old"]:
        return [Claim("age", int(words[j]), negated, j + 3)]
    if words[j] in vocabulary.QUALITIES or words[j] in vocabulary.KINDS:
        if words[reader.skip(j + 1, _HARMLESS | {"here"})] in _CLAUSE_ENDS:
            return [Claim("is", words[j], negated, j + 1)]
        if words[j + 1] in ("in", "at", "on") and (where := reader.noun_phrase(j + 2)):
            quality = vocabulary.SYNONYMS.get(words[j], words[j])
            flips = quality in vocabulary.OPPOSITES
            if vocabulary.OPPOSITES.get(quality, quality) == "allowed":
                return [Claim("allowed_in", where.text, negated != flips, where.end)]
    return _kind(reader, i, negated) if words[i] in ("a", "an") else []


def _kind(reader: Reader, i: int, negated: bool) -> list[Claim]:
    """ "A nurse", "a nurse at Acme", "a jazz fan"."""
    kind = reader.noun_phrase(i)
    if kind is None or not _stands_alone(reader, kind, "is_a", negated):
        return []
    if kind.head in _LIKED:
        liked = kind.text.rpartition(" ")[0]
        return [Claim("likes", liked, negated, kind.end)] if liked and " of " not in kind.text else []
    found = [Claim("is_a", kind.text, negated, kind.end)]
    if reader.words[kind.end] == "at":
        found += objects(reader, "works_at", kind.end + 1, negated)
    return found


def objects(reader: Reader, predicate: str, i: int, negated: bool) -> list[Claim]:
    """One object, or a list of them: "tea, jazz and long walks"."""
    words = reader.words
    listed: list[Phrase] = []
    complete = 1  # without its "and", what follows a comma is no part of a list: "I like jazz, Tom"
    while len(listed) < _MAX_OBJECTS and (phrase := reader.noun_phrase(i)):
        if predicate in _AT_A_BUSINESS and phrase.is_name and words[phrase.end] == "'s":  # "McDonald's"
            phrase = phrase._replace(text=f"{phrase.text}'s", end=phrase.end + 1)
        if listed and (_opens_clause(reader, i, phrase) or predicate in vocabulary.SINGLE_VALUED):
            break
        if (negated and words[phrase.end] == "or") or _stands_alone(reader, phrase, predicate, negated):
            listed.append(phrase)
        else:
            break
        if words[i - 1] in ("and", "or", "nor") and len(listed) > 1:
            complete = len(listed)
            break
        i = phrase.end + (words[phrase.end] == ",")
        i += words[i] in (("or", "nor", "and") if negated else ("and",))
        if i == phrase.end:
            break
    listed = listed[:complete]
    if _may_share_a_noun(listed):
        del listed[0]
    return [
        Claim(_refined(predicate, phrase), phrase.text, negated, phrase.end)
        for phrase in listed
        if _suits(reader, predicate, phrase)
    ]


def _may_share_a_noun(listed: list[Phrase]) -> bool:
    """In "action and horror films", "action" is only half of an object."""
    if len(listed) != 2 or listed[1].determiner or listed[1].is_name:
        return False
    first, second = (phrase.text for phrase in listed)
    return " " not in first and not first.endswith("s") and " " in second and second.endswith("s")


def _refined(predicate: str, phrase: Phrase) -> str:
    return "attended" if predicate == "visited" and phrase.head in english.OCCASIONS else predicate


def _opens_clause(reader: Reader, i: int, phrase: Phrase) -> bool:
    words = reader.words
    if words[i].endswith("ed") or (words[i] in VERB_WORDS and not words[i].endswith("ing")):
        return True
    if not FINITE_WORDS.isdisjoint(words[i : phrase.end]):
        return True
    follower = words[phrase.end]
    return follower not in _CLAUSE_ENDS and follower not in _HARMLESS | english.TIME_WORDS | {"named"}


def _stands_alone(reader: Reader, phrase: Phrase, predicate: str, negated: bool) -> bool:
    """Whether the statement stays true when it is cut off after this phrase."""
    words = reader.words
    follower = words[phrase.end]
    if negated:  # "I don't drink coffee at night"
        end = reader.skip(phrase.end, _HARMLESS)
        return words[end] in _CLAUSE_ENDS or words[end] in ("since", "ago", "last", "yesterday", "these")
    if (
        follower in ("than", "to", "over")
        and predicate == "likes"
        and not {"prefer", "prefers"}.isdisjoint(words)
    ):
        return True
    if follower in _CONTINUES or follower == "'s":
        return False
    if follower in ("a", "the") and words[phrase.end + 1] in (
        "lot",
        "most",
        "few",
        "couple",
        "year",
        "other",
    ):
        return True
    if predicate in ("likes", "has", "is_a", "knows", "made", "uses", "lost"):
        return follower not in _NARROWS or (follower == "to" and predicate == "uses")
    return True


def _suits(reader: Reader, predicate: str, phrase: Phrase) -> bool:
    """Whether the phrase is the kind of object that the predicate takes."""
    if predicate in vocabulary.OBJECT_TYPES and not phrase.is_name:
        is_uncased = all(token == "I" or token == token.lower() for token in reader.tokens)
        return (
            is_uncased and not phrase.determiner and predicate in ("lives_in", "works_at", "speaks", "name")
        )
    if predicate == "has":
        first = phrase.text.split()[0]
        is_verb = first.endswith("ed") or first in english.PARTICIPLES  # "I have put ..."
        is_counted = phrase.determiner in ("a", "an") or first in english.NUMBERS or first.isdigit()
        is_praise = reader.words[phrase.end - 2] in english.PRAISE  # "has great graphics"
        return is_counted or not (phrase.determiner or is_verb or is_praise or " " in phrase.text)
    if predicate == "likes" and phrase.determiner == "the" and not phrase.is_name:
        return reader.words[phrase.end] != "and"  # "the freedom and the calm that it brings"
    return True
