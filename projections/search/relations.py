"""The graph's part in a ranking: which episodes tell of the person and the relation that a cue asks about.

A person is found by name, as "I", or by one hop: "my sister" is whoever the user has for a sister.
Only what was read from allowed episodes counts.
"""

from typing import NamedTuple

import numpy as np

from mnemolog.projections.caches import TextCache
from mnemolog.projections.columns import ABSENT, Array, Column, Mask, Saved, State, positions
from mnemolog.projections.jit import kernel
from mnemolog.projections.search.keywords import KeywordIndex, Postings
from mnemolog.projections.search.related import NO_ALTERNATIVES, Alternatives
from mnemolog.projections.search.terms import STOP_BIT, telling_terms, terms
from mnemolog.projections.semantic import roles
from mnemolog.projections.semantic.facts import Facts
from mnemolog.projections.semantic.names import DEFAULT_SPEAKER, label_of

USER = np.uint64(terms(DEFAULT_SPEAKER)[0])
_MAX_HOPS = 16
_HOP_STRENGTH = 0.99  # a word that is merely related to a role leads to nobody
_NAME_CHARS = 200
_CACHE_BYTES = 1 << 20
# The other words in which a cue asks for a predicate.
_ASKED_AS = {
    "age": "old",
    "name": "called",
    "goes_by": "name call nickname",
    "lives_in": "home town city based suburb neighbourhood neighborhood",
    "lives_at": "home address street",
    "comes_from": "country hometown grow",
    "works_at": "job employer company",
    "is_a": "job work profession occupation career title diet",
    "studies": "subject learn course degree",
    "studies_at": "school college university",
    "graduated_from": "school college university",
    "speaks": "language",
    "allergic_to": "allergy eat food avoid",
    "takes": "medication medicine pill drug",
    "has_condition": "health illness medical disease",
    "likes": "favourite favorite enjoy love hobby interest",
    "prefers": "preference like",
    "plays": "instrument sport game hobby",
    "does": "hobby sport exercise activity",
    "member_of": "club team group",
    "drives": "car vehicle",
    "commutes_by": "transport travel",
    "uses": "tool software device",
    "reads": "book",
    "watches": "show series",
    "visited": "where place travel trip country city",
    "goes_to": "where",
    "attended": "event",
    "birthday": "when",
    "reports_to": "who boss manager",
    "bought": "buy",
    "made": "make",
    "won": "win",
}
_BY_ENDING = {
    "in": "where",
    "at": "where",
    "from": "where",
    "place": "where",
    "time": "when day",
    "with": "who",
}
_KINDS_OF_ROLE = (
    (roles.PEOPLE - roles.PETS, "who"),
    (roles.PETS, "pet"),
    (roles.KIN, "family relative"),
    (frozenset({"son", "daughter"}), "child children kid"),
)
_QUESTION_WORDS = frozenset(terms("who when where"))


def predicate_terms(predicate: str) -> frozenset[int]:
    """The terms by which a cue may ask for a predicate, and the question word that it answers."""
    role = roles.of_predicate(predicate)
    words = [predicate, _ASKED_AS.get(predicate, ""), _BY_ENDING.get(predicate.rpartition("_")[2], "")]
    words += [roles.usual(role), *(kind for kinds, kind in _KINDS_OF_ROLE if role in kinds)] if role else []
    found = terms(" ".join(words))
    return frozenset(term for term in found if not term & STOP_BIT or term in _QUESTION_WORDS)


class Relations(NamedTuple):
    """What the graph makes of a cue. The first five are parallel arrays over the assertions that count."""

    rows: Array  # of their episodes
    predicates: Array
    subjects: Array  # a term of each one's name
    own: Mask  # it is about someone whom the cue asks about
    changes: Mask  # it says that something is new or has ended
    fits: Array  # (cue terms + 1, predicates): how well each term asks for each; last, the question word
    hops: Alternatives  # the names behind the cue's roles, and the roles behind its names
    people: Mask  # which of the cue's terms stand for someone

    @property
    def fit(self) -> Array:
        """How well the cue's terms ask for each assertion's predicate."""
        fit: Array = self.fits[:-1].max(axis=0, initial=0)[self.predicates]
        return fit

    def best_rows(self, count: int) -> Array:
        """The episodes that best fit both the person and the relation, the newer among equals."""
        fit = self.fit * self.own
        chosen = fit.nonzero()[0]
        rows: Array = self.rows[chosen[np.lexsort((self.rows[chosen], fit[chosen]))[-count:]]]
        return rows


class RelationIndex(Saved):
    """The assertions as columns of terms. It catches up when read."""

    __slots__ = ("_changes", "_facts", "_names", "_predicates", "_roles", "_rows")
    saved = ("_changes", "_names", "_predicates", "_roles", "_rows")

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._rows = Column(np.int64)  # of each assertion's episode; ABSENT for one that a caller stated
        self._changes = Column(np.bool_)
        self._names = Column(np.uint64, 3)  # of each wording: its subject's first and last term, its object's
        self._predicates = KeywordIndex()
        self._roles = Column(np.uint64)  # of each predicate: the term of a person's role, or 0

    def save(self) -> State:
        self._catch_up()
        return super().save()

    def _catch_up(self) -> None:
        assertions = self._facts.assertions
        if (first := len(self._rows)) == len(self._facts):
            return
        self._rows.extend(positions(self._facts.episode_ids, self._facts.origins[first:]))
        changes = (assertions.peek(row).event.change for row in range(first, len(self._facts)))
        self._changes.extend([change not in (None, "also") for change in changes])
        wordings = assertions.wordings.distinct[len(self._names) :]
        self._names.extend([(*_NAMED[subject], _NAMED[value][0]) for subject, _, value in wordings])
        if predicates := assertions.predicates.distinct[len(self._roles) :]:
            asked_as = [_ASKED_BY[one] for one in predicates]
            self._predicates.extend(Postings.of(asked_as, len(self._roles)))
            held = map(roles.of_predicate, predicates)
            self._roles.extend([terms(role)[0] if role in roles.PEOPLE else 0 for role in held])

    def bearing_on(
        self,
        asked: Array,
        shares: Array,
        wordings: Alternatives,
        names: list[int],
        by_user: bool,
        known: Mask,
        allowed: Mask,
    ) -> Relations:
        """`wordings` stand for the `asked` terms or, one place further, for the question word.

        `names` are the terms of the cue that may name someone, and `by_user` says that it has "I" or "my".
        """
        self._catch_up()
        assertions = self._facts.assertions
        fits = self._predicates.strongest(*wordings, len(asked) + 1, np.arange(len(self._roles)))
        told = _Told(
            self._rows.values,
            assertions.wordings.codes,
            assertions.predicates.codes,
            self._names.values,
            known,
            allowed,
        )
        named, hops = np.array(names, np.uint64), NO_ALTERNATIVES
        if np.count_nonzero(self._roles.values):
            rarest_first = (-shares).argsort(kind="stable")
            reached, places = _hops(told, self._roles.values, fits, asked, rarest_first, named, by_user)
            # Sorted, since the order of the assertions depends on when a worker got to them.
            pairs = sorted(set(zip(reached.tolist(), places.tolist(), strict=True)))[:_MAX_HOPS]
            reached = np.array([term for term, _ in pairs], np.uint64)
            places = np.array([place for _, place in pairs], np.int64)
            hops, named = Alternatives(reached, places, np.ones(len(pairs))), np.concatenate([named, reached])
        *counted, people = _about(told, self._changes.values, asked, named, hops.stands_for, by_user)
        return Relations._make([*counted, fits, hops, people])


class _Told(NamedTuple):
    """The assertions, and which of them count."""

    rows: Array
    wordings: Array
    predicates: Array
    names: Array  # of each wording
    known: Mask
    allowed: Mask  # over the episodes


def _name_terms(key: str) -> tuple[int, int]:
    """Its first and last term. "Ana's sister" is not Ana, and goes by the role alone."""
    found = telling_terms(label_of(key)[:_NAME_CHARS].rpartition("'s ")[2])
    return found[0], found[-1]


_NAMED = TextCache(_name_terms, _CACHE_BYTES)
_ASKED_BY: TextCache[str, tuple[int, ...]] = TextCache(
    lambda one: tuple(sorted(predicate_terms(one))), _CACHE_BYTES
)


def _counted(told: _Told) -> Array:
    counted, size = np.empty(len(told.rows), np.int64), 0
    for at, row in enumerate(told.rows):
        counted[size] = at
        size += row != ABSENT and told.known[at] and told.allowed[row]
    return counted[:size]


@kernel
def _hops(
    told: _Told, held_as: Array, fits: Array, asked: Array, order: Array, named: Array, by_user: bool
) -> tuple[Array, Array]:
    """The terms that facts about roles lead to, and the places of the asked terms that they lead from."""
    wordings, names = told.wordings, told.names
    reached, places, size = np.empty(len(wordings), np.uint64), np.empty(len(wordings), np.int64), 0
    for at in _counted(told):
        predicate = told.predicates[at]
        if held_as[predicate]:
            subject, value = names[wordings[at], 0], names[wordings[at], 2]
            is_owner = by_user and subject == USER
            for name in named:
                is_owner |= name == subject
            for place in order:
                term = asked[place]
                if term == value or (is_owner and fits[place, predicate] > _HOP_STRENGTH):
                    reached[size], places[size] = held_as[predicate] if term == value else value, place
                    size += 1
                    break
    return reached[:size], places[:size]


@kernel
def _about(
    told: _Told, changes: Mask, asked: Array, named: Array, hopped_from: Array, by_user: bool
) -> tuple[Array, Array, Array, Mask, Mask, Mask]:
    """The first five of `Relations`, and `people`. The cue is about the user if it is about nobody else."""
    counted, names = _counted(told), told.names
    wordings = told.wordings[counted]
    subjects, own = np.empty(len(wordings), np.uint64), np.zeros(len(wordings), np.bool_)
    people, others = np.zeros(len(asked), np.bool_), len(hopped_from)
    for place in hopped_from:
        people[place] = True
    for at, wording in enumerate(wordings):
        subjects[at], first, last = names[wording, 0], names[wording, 0], names[wording, 1]
        for name in named:
            own[at] |= name in (first, last)
        for place in range(len(asked) if own[at] else 0):
            people[place] |= asked[place] == first or asked[place] == last
        others += own[at]
    for at in range(len(own) if by_user and not others else 0):
        own[at] = subjects[at] == USER
    return told.rows[counted], told.predicates[counted], subjects, own, changes[counted], people
