"""The weights of the ranking. `benchmarks/fit_ranking.py` fits `RELEVANCE` and `SUCCESSION`."""

from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array
from mnemolog.projections.jit import kernel


class Fusion(NamedTuple):
    """How meaning, words and context make one score. These were chosen by hand."""

    gist: float = 0.55
    words: float = 0.45
    centring: float = 0.9  # how much of what all of a scope's texts share is taken off their similarity
    length: float = 1.0  # how much of what length alone explains is taken off a score
    borrowed_words: float = 0.3  # what a word of the cue counts for if only a nearby turn has it
    # How far a turn moves towards a better one.
    neighbour: float = 0.3  # one or two places away
    answer: float = 0.6  # the question just before it
    conversation: float = 0.25  # its conversation's best


class Relevance(NamedTuple):
    """What each signal adds to the log-odds that an episode is on the cue's subject."""

    fused: float = 0.25
    share_of_best: float = 1.33  # the fused score, as a share of the best
    gist: float = 0.24
    words: float = 0.18
    few_words: float = 0.41  # against the first steps of the keyword score, which one common word can earn
    covered: float = 1.46  # these nine are the fields of `Support`
    nearby: float = 0.77
    by_related: float = 1.15
    by_fact: float = 0.93
    by_hop: float = 0.59
    mentions: float = 0.16
    person: float = 0.34
    relation: float = 0.26
    answers: float = 0.77
    question: float = 0.3  # the fused score of the question just before it
    before: float = 0.06  # of the turn before it
    two_before: float = 0.28
    after: float = 0.15
    speaker: float = 1.63  # the cue names its speaker
    role: float = 0.57  # the cue says "I", or "you said", and its speaker is the user, or the assistant
    not_assistant: float = 1.72  # against the assistant's turns, unless the cue is about those
    period: float = 3.37  # it is from a time that the cue names
    told_later: float = 0.82  # it is from the days after that
    when: float = 1.66  # it has a word of time, and the cue asks when
    number: float = 0.3  # it has a digit, and the cue asks how many or the like
    name: float = 0.9  # it has a name, and the cue asks who, where or which
    # These count only for a turn with a speaker.
    personal: float = 0.17  # it is in the first person
    dated: float = 0.21
    statement: float = 0.31  # against ending with a question
    opening: float = 0.46  # it starts a conversation of several turns
    size: float = 0.47
    # Where texts are long, these two come in, and those of the turns around and the last four fade out.
    long_gist: float = 0.31
    long_role: float = 0.0


class Succession(NamedTuple):
    """What each signal adds to the score of one of the best episodes, held against the first few."""

    same_kind: float = 0.88  # it has a fact of the same subject and predicate
    # Where the cue asks about the present:
    later: float = 0.0
    later_change: float = 1.04
    later_alike: float = 0.71
    later_words: float = 2.56
    later_same_kind: float = 1.9
    before_a_change: float = 0.81  # against it
    # Where it asks what held before:
    earlier: float = 1.66
    earlier_alike: float = 1.98
    # By the episode alone:
    current: float = 0.21  # against an outdated one, for the present
    replaced: float = 0.82  # for an outdated one, for what held before
    unchanged: float = 1.18  # against a word of change, for what held before
    early: float = 0.81  # the share of the others that are later, for what held before


FUSION, RELEVANCE, SUCCESSION = Fusion(), Relevance(), Succession()


@kernel
def weighted(signals: Array, weights: Array) -> Array:
    """Not BLAS, which may give equal rows unequal sums."""
    sums = np.zeros(len(signals))
    for index in range(len(signals)):
        for column, weight in enumerate(weights):
            sums[index] += signals[index, column] * weight
    return sums
