"""Everything in one scope that bears on a topic: by its words, through the graph, and by meaning."""

from collections.abc import Iterator

import numpy as np

from mnemolog.projections.columns import ABSENT, Array, position
from mnemolog.projections.erasure import mentions, references
from mnemolog.projections.erasure.findings import Rank, Reason, Reasons, episode_behind
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.terms import STOP_BIT, telling_terms, terms
from mnemolog.projections.semantic import profile, roles
from mnemolog.projections.semantic.triples import in_words

# Scores are on the scale of a cosine, on which unrelated turns are near 0.
_LEAST_SCORE = 0.1
_BY_GRAPH, _BY_OBJECT, _BY_WORDS = 0.3, 0.2, 0.3  # what each adds
_SEEDS = 5  # the best turns, which lend their meaning to the topic
_FROM_SEEDS, _FROM_NEIGHBOUR = 0.5, 0.6
_COMMON_SHARE = 0.2  # of a scope's turns; an object in more of them tells nothing
_COMMON_FROM = 10


def reasons_in(scope: Scope, topic: str, vector: Array | None, limit: int) -> Reasons:
    """Certain is what has all of the topic's words. Of the rest, there are the best `limit` episodes."""
    wanted, reasons = telling_terms(topic), Reasons()
    episodes, alive = scope.episodes, scope.episodes.alive
    for event in mentions.others_passing(scope, lambda text: set(terms(text)).issuperset(wanted)).tolist():
        if episode_behind(scope, event) is None:
            reasons.add(event, Reason(Rank.Name, "it has the topic's words"))
    if not len(episodes):
        return reasons
    share = _share_of(scope, wanted)
    for event in episodes.ids[share == 1].tolist():
        reasons.add(event, Reason(Rank.Name, "it has the topic's words"))
    scores, whys = (
        _BY_WORDS * share,
        dict.fromkeys(np.flatnonzero(share).tolist(), "it has a word of the topic"),
    )
    bonuses = np.zeros(len(episodes))
    for event, bonus, why in _by_graph(scope, wanted):
        if (row := position(episodes.ids, event)) is None:
            reasons.add(event, Reason(Rank.Likely, why, -bonus - _BY_WORDS))
        elif bonus > bonuses[row]:
            bonuses[row], whys[row] = bonus, why
    scores = (scores + bonuses) * alive
    rows = np.flatnonzero(alive)
    if vector is not None and len(rows):
        scores[rows] += _meaning(scope, scope.signatures(wanted, vector)[0], rows, scores[rows])
    best = _best(scores, limit + int(np.count_nonzero((share == 1) & alive)))
    for row, turns in zip(
        best.tolist(), scope.index.threads.around(best, alive, 1).reshape(-1, 2), strict=True
    ):
        event, score = int(episodes.ids[row]), float(scores[row])
        why = whys.get(row, "it is near the topic in meaning")
        if reasons.is_certain(event):
            reasons[event] = reasons[event]._replace(distance=-score)
        reasons.add(event, Reason(Rank.Likely, why, -score))
        for other in turns[turns != ABSENT].tolist():
            if (lent := _FROM_NEIGHBOUR * score) >= max(_LEAST_SCORE, scores[other]):
                why = f"it is next to episode {event} in their conversation"
                reasons.add(int(episodes.ids[other]), Reason(Rank.Likely, why, -lent))
    return reasons


def _best(scores: Array, limit: int) -> Array:
    rows = np.flatnonzero(scores >= _LEAST_SCORE)
    return rows[np.argsort(-scores[rows], kind="stable")[:limit]]


def _share_of(scope: Scope, wanted: list[int]) -> Array:
    """For each episode, hidden or not, the share of these terms that it has."""
    count = len(scope.episodes)
    _, rows, _ = scope.index.keywords.occurrences(wanted, np.ones(count, np.bool_))
    return np.bincount(rows, minlength=count) / len(wanted)


def _meaning(scope: Scope, signature: Array, rows: Array, known: Array) -> Array:
    """The similarity to the topic, and to the turns that fit it best: "health" is far from "sertraline"."""
    direct = np.nan_to_num(scope.gists.cosines(signature, rows))
    seeds = _best(direct + known, _SEEDS)
    if not len(seeds):
        return direct
    alike = np.nan_to_num([scope.gists.cosines_to(int(rows[seed]), rows) for seed in seeds])
    # What a seed lends is never more than it has.
    weights = np.clip((direct + known)[seeds], 0, 1)[:, None]
    lent: Array = direct + _FROM_SEEDS * (alike * weights).max(axis=0)
    return lent


def _by_graph(scope: Scope, wanted: list[int]) -> Iterator[tuple[int, float, str]]:
    """The facts under the topic, the turns that they were read from, and those that name their objects."""
    facts, episodes, asked = scope.facts, scope.episodes, set(wanted)
    predicates = profile.predicates_under(asked)
    fitting, objects = [], dict[str, str]()
    for code, (subject, predicate, value) in enumerate(facts.wordings.distinct):
        role = roles.of_predicate(predicate) or ""
        said = " ".join([subject, predicate.replace("_", " "), value, *references.Role("", role, "").words])
        if predicate.removeprefix("not_") in predicates or not asked.isdisjoint(terms(said)):
            fitting.append(code)
    for row in np.flatnonzero(np.isin(facts.wordings.codes, fitting) & facts.alive).tolist():
        said_as = facts.assertions[row]
        text = repr(in_words(said_as.event.subject, said_as.event.predicate, said_as.value))
        objects.setdefault(said_as.key[2], text)
        if facts.stated[row]:
            yield int(facts.ids[row]), _BY_GRAPH, "it is a fact under the topic"
        for episode in facts.evidence([row]):
            yield episode, _BY_GRAPH, f"it gave the fact {text}"
    most = max(_COMMON_SHARE * np.count_nonzero(episodes.alive), _COMMON_FROM)
    for value, text in objects.items():
        own = [term for term in telling_terms(value) if not term & STOP_BIT]
        naming = episodes.ids[(_share_of(scope, own) == 1) & episodes.alive].tolist() if own else []
        for episode in naming if len(naming) <= most else ():
            yield episode, _BY_OBJECT, f"it names the object of the fact {text}"
