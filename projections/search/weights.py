"""The weights of the ranking. The scripts `benchmarks/fit_*.py` fit all but `FUSION`."""

import functools
from typing import NamedTuple

import numpy as np

from mnemolog.projections.columns import Array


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

    fused: float = 0.37
    share_of_best: float = 1.52  # the fused score, as a share of the best
    gist: float = 0.24
    words: float = 0.01
    few_words: float = 0.18  # against the first steps of the keyword score, which one common word can earn
    covered: float = 1.43  # these nine are the fields of `Support`
    nearby: float = 0.17
    by_related: float = 1.13
    by_fact: float = 1.24
    by_hop: float = 0.34
    mentions: float = 0.32
    person: float = 0.27
    relation: float = 0.25
    answers: float = 0.69
    question: float = 0.28  # the fused score of the question just before it
    before: float = 0.04  # of the turn before it
    two_before: float = 0.24
    after: float = 0.1
    speaker: float = 0.58  # the cue names its speaker
    role: float = 0.44  # the cue says "I", or "you said", and its speaker is the user, or the assistant
    not_assistant: float = 1.89  # against the assistant's turns, unless the cue is about those
    period: float = 3.57  # it is from a time that the cue names
    told_later: float = 0.45  # it is from the days after that
    when: float = 1.51  # it has a word of time, and the cue asks when
    number: float = 0.69  # it has a digit, and the cue asks how many or the like
    name: float = 0.83  # it has a name, and the cue asks who, where or which
    # These count only for a turn with a speaker.
    personal: float = 0.11  # it is in the first person
    dated: float = 0.15
    statement: float = 0.4  # against ending with a question
    opening: float = 0.41  # it starts a conversation of several turns
    size: float = 0.49
    # Where texts are long, these two come in, and those of the turns around and the last four fade out.
    long_gist: float = 0.35
    long_role: float = 0.0
    looks_back: float = 0.45  # it is from the days after a time that the cue names, and has a word of time
    speaker_on_subject: float = 1.95  # `nearby`, for a speaker whom the cue names
    answer: float = 0.0  # its answer vectors' best match, where texts are short
    long_answer: float = 0.0  # and where they are long
    own_answer: float = 0.0  # `answer`, where the cue names no speaker


class Succession(NamedTuple):
    """What each signal adds to the score of one of the best episodes, held against the first few."""

    same_kind: float = 0.96  # it has a fact of the same subject and predicate
    # Where the cue asks about the present:
    later: float = 0.0
    later_change: float = 0.78
    later_alike: float = 0.93
    later_words: float = 2.38
    later_same_kind: float = 1.72
    before_a_change: float = 0.42  # against it
    # Where it asks what held before:
    earlier: float = 0.46
    earlier_alike: float = 0.7
    # By the episode alone:
    current: float = 0.73  # against an outdated one, for the present
    replaced: float = 1.47  # for an outdated one, for what held before
    unchanged: float = 2.08  # against a word of change, for what held before
    early: float = 1.85  # the share of the others that are later, for what held before
    later_on_subject: float = 1.1  # a later one's signature is like the cue's, for the present
    later_answer: float = 0.0  # and its chance of being an answer, by its answer vectors


class Confidence(NamedTuple):
    """What each signal adds to the log-odds that an episode answers a question."""

    likeness: float = 2.11  # the confidence that it would have for a cue that is no question
    cosine: float = 5.51
    fact: float = 2.78  # the cue asks for the predicate of one of its facts
    nearby: float = 1.22
    period: float = 4.44
    answer: float = 0.0  # the log-odds that its answer vectors give
    # These count against it.
    base: float = 2.4
    crowd: float = 12.95  # how alike the best of so many episodes is by chance
    name_alone: float = 1.53  # these four are the fields of `Gaps`
    no_name: float = 0.56
    no_role: float = 0.67
    unknown: float = 0.82
    no_number: float = 0.95  # the cue asks how many, when or the like, and it has no digit
    assistant: float = 5.22  # the assistant said it, and the cue is about the user


FUSION, RELEVANCE, SUCCESSION, CONFIDENCE = Fusion(), Relevance(), Succession(), Confidence()
# In place of those, where answer vectors have a say.
READ_RELEVANCE = Relevance(
    fused=0.35,
    share_of_best=1.32,
    gist=0.09,
    words=0.03,
    few_words=0.06,
    covered=1.06,
    nearby=0.0,
    by_related=0.96,
    by_fact=0.19,
    by_hop=0.39,
    mentions=0.34,
    person=0.22,
    relation=0.25,
    answers=0.61,
    question=0.24,
    before=0.07,
    two_before=0.22,
    after=0.09,
    speaker=0.77,
    role=0.37,
    not_assistant=1.71,
    period=3.68,
    told_later=0.45,
    when=1.33,
    number=0.5,
    name=0.41,
    personal=0.0,
    dated=0.12,
    statement=0.37,
    opening=0.36,
    size=0.54,
    long_gist=0.52,
    long_role=0.0,
    looks_back=0.44,
    speaker_on_subject=2.25,
    answer=0.4,
    long_answer=0.12,
    own_answer=0.72,
)
READ_SUCCESSION = Succession(
    same_kind=1.05,
    later=0.0,
    later_change=0.4,
    later_alike=0.45,
    later_words=1.64,
    later_same_kind=1.1,
    before_a_change=0.19,
    earlier=0.56,
    earlier_alike=0.67,
    current=0.99,
    replaced=1.65,
    unchanged=2.47,
    early=1.83,
    later_on_subject=1.06,
    later_answer=2.31,
)
READ_CONFIDENCE = Confidence(
    likeness=0.8,
    cosine=0.0,
    fact=1.98,
    nearby=2.51,
    period=5.03,
    answer=0.46,
    base=0.05,
    crowd=16.24,
    name_alone=1.08,
    no_name=0.42,
    no_role=0.65,
    unknown=0.98,
    no_number=0.21,
    assistant=0.0,
)


@functools.lru_cache(32)
def as_array(weights: tuple[float, ...]) -> Array:
    return np.array(weights, np.float64)


def weighted(signals: Array, weights: Array) -> Array:
    """Not BLAS, which may give equal rows unequal sums."""
    sums = np.zeros(len(signals))
    for index in range(len(signals)):
        for column, weight in enumerate(weights):
            sums[index] += signals[index, column] * weight
    return sums
