"""The weights of the ranking. `benchmarks/recall.py --ablation` turns each signal off in turn."""

from typing import NamedTuple


class Weights(NamedTuple):
    gist: float = 0.55
    words: float = 0.45
    centring: float = 0.9  # how much of what all of a scope's texts share is taken off their similarity
    length: float = 1.0  # how much of what length alone explains is taken off a score
    borrowed_words: float = 0.3  # what a word of the cue counts for if only a nearby turn has it
    # How far a turn moves towards a better one. All are below 1, so that context never lifts a turn
    # above the one it borrows from.
    neighbour: float = 0.3  # one or two places away
    answer: float = 0.6  # the question just before it
    conversation: float = 0.25  # its conversation's best
    # Bonuses, as shares of the best score.
    speaker: float = 0.3  # the cue names its speaker
    role: float = 0.3  # the cue says "I", or "you said", and its speaker is the user, or the assistant
    period: float = 0.6  # it is from a time that the cue names
    when: float = 0.15  # it has a word of time, and the cue asks when
    statement: float = 0.06  # twice for the first person, once for a word of time, less one for a question


DEFAULT = Weights()
