"""How well each episode bears out each word of a cue: by that word, a related one, a fact, or a name."""

import math
from typing import NamedTuple

import numpy as np

from mnemolog.projections.caches import TextCache
from mnemolog.projections.columns import ABSENT, Array
from mnemolog.projections.search.keywords import KeywordIndex
from mnemolog.projections.search.related import Alternatives, related_to, with_own
from mnemolog.projections.search.relations import Relations
from mnemolog.projections.search.selection import Selection
from mnemolog.projections.search.terms import terms
from mnemolog.projections.search.wording import Wording
from mnemolog.projections.semantic import roles

_MAX_TERMS = 24  # of a longer cue, the rarest
# These frame a question more often than they say what it is about.
FRAMING = frozenset(
    terms("kind type sort mention currently now nowadays days tell use usually call name")
    + terms("previous first earlier former originally")
)
_ROLES = frozenset(terms(" ".join(roles.PEOPLE | set(roles.OTHER_WORDS))))
_FRAMING_SHARE = 0.3
_RELATED_WORD, _RELATED_PREDICATE = 0.8, 0.6
_SOMEONE_ELSE = 0.5  # what a fact counts for if the cue asks about another person
_SHORT_TERMS = 16  # a longer text has some related word by chance, so one counts for less in it
_NEARBY = (0.7, 0.5, 0.5, 0.0)  # what the turn before, the one before that and those after can lend
_CACHE_BYTES = 1 << 21


def _alternatives(cue: tuple[int, ...]) -> tuple[Array, Alternatives, Alternatives]:
    """From a cue's terms and its question word: the terms, and their stand-ins in texts and predicates."""
    own = np.array(cue, np.uint64)
    related = related_to(asked := own[:-1])
    return asked, with_own(asked, related, 1.0, len(asked)), with_own(own, related, _RELATED_PREDICATE, 0)


_ALTERNATIVES = TextCache(_alternatives, _CACHE_BYTES)


class Asked(NamedTuple):
    """What a cue asks about, without its dates and the names of those who speak."""

    terms: Array
    shares: Array  # by rarity; they add up to 1
    words: Alternatives  # each term for itself and, as many places on as there are terms, its related words
    relations: Relations
    names: frozenset[int]  # the terms that are written as names

    @classmethod
    def of(
        cls, selection: Selection, rarity: dict[int, float], names: list[int], wording: Wording, sample: Array
    ) -> "Asked":
        """`rarity` has the cue's terms, and `names` also the aliases of whoever it names."""
        scope = selection.scope
        if wording.implied:
            meant, said = wording.implied
            rarity = {term: one for term, one in rarity.items() if term != said} | {
                meant: max(rarity.values())
            }
        speaking = scope.index.terms_of_speakers(names, sample)
        kept = [term for term in rarity if term not in speaking] or list(rarity)
        if len(kept) > _MAX_TERMS:
            kept = sorted(kept, key=lambda term: -rarity[term])[:_MAX_TERMS]
        weights = [rarity[term] * (_FRAMING_SHARE if term in FRAMING else 1) for term in kept]
        shares = np.array(weights) / math.fsum(weights)
        asked, words, wordings = _ALTERNATIVES[*kept, wording.question_word]
        relations = scope.relation_index.bearing_on(
            asked, shares, wordings, names, wording.about_user, selection.known.mask, selection.allowed
        )
        if len(hops := relations.hops.terms):  # a speaker's name is a term of all of their turns
            speaking = scope.index.terms_of_speakers(hops.tolist(), sample)
            others = np.array([term not in speaking for term in hops.tolist()])
            relations = relations._replace(hops=Alternatives(*(part[others] for part in relations.hops)))
        return cls(asked, shares, words, relations, wording.names)

    def held_by(self, keywords: KeywordIndex, rows: Array) -> Array:
        """(3 * terms, rows): how strongly each row has each term, a related word, and a name behind it."""
        words, count = self.words, len(self.terms)
        if len((hops := self.relations.hops).terms):
            beyond = hops._replace(stands_for=hops.stands_for + 2 * count)
            words = Alternatives(*map(np.concatenate, zip(words, beyond, strict=True)))
        return keywords.strongest(*words, 3 * count, rows)


class Gaps(NamedTuple):
    """What each candidate leaves unanswered, from 0 to 1. A cue's subject is its words but for the names."""

    name_alone: Array | float  # the cue names someone, and nothing of its subject is borne out
    no_name: Array | float  # none of its names is
    no_role: Array | float  # none of its words such as "brother" is
    unknown: float  # a word of its subject is borne out by no episode at all

    @classmethod
    def of(cls, asked: Asked, borne_out: Array) -> "Gaps":
        """`borne_out` is (terms, candidates)."""
        asked_terms = asked.terms.tolist()
        names = [
            at for at, term in enumerate(asked_terms) if term in asked.names or asked.relations.people[at]
        ]
        subject = [at for at, term in enumerate(asked_terms) if at not in names and term not in FRAMING]

        def lacking(places: list[int]) -> Array | float:
            return 1 - borne_out[places].max(axis=0) if places else 0.0

        return cls(
            lacking(subject) if names else 0.0,
            lacking(names),
            lacking([at for at, term in enumerate(asked_terms) if term in _ROLES]),
            1 - borne_out[subject].max(axis=1).min(initial=1),
        )


class Support(NamedTuple):
    """Parallel arrays over the candidates. The first five are shares of the cue's terms."""

    covered: Array  # in any way
    nearby: Array  # the same, with what the turns around it lend
    by_related: Array
    by_fact: Array
    by_hop: Array
    mentions: Array  # it names someone whom the cue asks about
    person: Array  # it has a fact about them
    relation: Array  # how well the cue asks for the predicate of one of its facts
    answers: Array  # it has a fact about them that answers the question word
    changes: Array  # it has a fact that is new or has ended
    asked: Asked
    borne_out: Array  # (terms, candidates)

    @property
    def gaps(self) -> Gaps:
        return Gaps.of(self.asked, self.borne_out)


def support_of(
    held: Array, shares: Array, relations: Relations, rows: Array, around: Array, lengths: Array
) -> tuple[Array, Array]:
    """The arrays of `Support`, and how well each candidate bears out each term."""
    fact_rows, predicates, _, own, changes, fits, _, people = relations
    count, found = len(shares), np.zeros((10, len(rows)))
    covered, nearby, by_related, by_fact, by_hop = found[0], found[1], found[2], found[3], found[4]
    mentions, person, relation, answers, changed = found[5], found[6], found[7], found[8], found[9]
    best, others = np.zeros((count, len(rows))), _SOMEONE_ELSE if own.any() else 1.0
    for at, row in enumerate(fact_rows):
        index = np.searchsorted(rows, row)
        if index < len(rows) and rows[index] == row:
            for term in range(count):
                best[term, index] = max(
                    best[term, index], fits[term, predicates[at]] * (1.0 if own[at] else others)
                )
                relation[index] = max(relation[index], best[term, index])
            person[index], changed[index] = max(person[index], own[at]), max(changed[index], changes[at])
            answers[index] = max(answers[index], own[at] * fits[count, predicates[at]])
    for index, row in enumerate(rows):
        damping = min(1.0, np.sqrt(_SHORT_TERMS / lengths[row]))
        for term, share in enumerate(shares):
            word, related = np.float64(held[term, index]), np.float64(held[count + term, index])
            hop = np.float64(held[2 * count + term, index])
            by_fact[index] += share * best[term, index]
            by_related[index] += share * related * damping * (1 - word)
            by_hop[index] += share * hop * (1 - word)
            mentions[index] = max(mentions[index], people[term] * max(word, hop))
            best[term, index] = max(best[term, index], word, hop, _RELATED_WORD * related * damping)
            covered[index] += share * best[term, index]
    for index in range(len(rows)):
        for term, share in enumerate(shares):
            lent = best[term, index]
            for place in range(around.shape[1]):
                if around[index, place] != ABSENT:
                    lent = max(lent, _NEARBY[place] * best[term, around[index, place]])
            nearby[index] += share * lent
    return found, best
