"""Fit the weights of a question's confidence, and measure them on conversations that they were not fitted on.

They are a logistic regression with no weight below 0, and go into projections/search/weights.py. A top match
that is evidence should be sure. That of a question without an answer should not, and nor should a tenth match
that is no evidence. A FOLDER without such questions borrows them from its other conversations, with the
speakers' names changed to its own, so a few of those do have an answer. Folds are as in fit_ranking.py.
"""

import contextlib
import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple
from unittest import mock

import conversations
import numpy as np
from fit_ranking import least_at_zero
from measuring import print_table

from mnemolog.projections.search import confidence, weights

ANSWERABLE_SAY, LAST_MATCH_SAY, BORROWED_SAY = 1.5, 0.15, 0.33  # beside 1 for written unanswerable ones
BORROWED_ONE_IN = 4
PENALTY = 5e-5  # on squared weights
NEWTON_STEPS = 12
BINS = [0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0]


class Question(NamedTuple):
    kind: str
    fold: int
    asked: dict
    row_of: dict  # each turn's, by id
    scope: conversations.Stored
    say: float

    @property
    def right(self):
        return self.asked["evidence"] + self.asked.get("stale", [])

    @property
    def group(self):
        return self.kind, bool(self.right)


def borrowed(conversation, donor):
    theirs, ours = (dict.fromkeys(turn["speaker"] for turn in one.turns) for one in (donor, conversation))
    renamed = dict(zip(theirs, ours, strict=False))
    names = re.compile(rf"\b(?:{'|'.join(map(re.escape, renamed))})\b")
    cues = [question["question"] for question in donor.questions[::BORROWED_ONE_IN]]
    return [{"question": names.sub(lambda name: renamed[name[0]], cue), "evidence": []} for cue in cues]


def questions_of(kind, stored, folds):
    written = any(not asked["evidence"] for one, _ in stored for asked in one.questions)
    if not written and len(stored) < 2 * folds:
        raise SystemExit(f"{kind} needs questions without evidence, or two conversations for each fold")
    for number, (one, scope) in enumerate(stored):
        row_of, same_fold = (
            {turn["id"]: row for row, turn in enumerate(one.turns)},
            stored[number % folds :: folds],
        )
        donor, _ = same_fold[(number // folds + 1) % len(same_fold)]
        for asked in one.questions + ([] if written else borrowed(one, donor)):
            say = (ANSWERABLE_SAY if asked["evidence"] else 1) * (1 if written else BORROWED_SAY)
            yield Question(kind, number % folds, asked, row_of, scope, say)


def examples(question, counts):
    """Rows of fold, say, whether it should be sure, and signals."""
    with mock.patch.object(confidence, "signals", wraps=confidence.signals) as signals:
        found = [turn for turn, _ in question.scope.recall(question.asked, 10)]
    if signals.called:
        rows, table = signals.call_args.args[0].rows, confidence.signals(*signals.call_args.args)
        first, last = table[rows.searchsorted([question.row_of[found[0]], question.row_of[found[-1]]])]
        say = question.say / counts[question.group]
        if found[0] in question.right or not question.right:
            yield question.fold, say, bool(question.right), *first
        if found[-1] not in question.right:
            yield question.fold, say * LAST_MATCH_SAY, False, *last


def fit(table):
    say, sure, signals = table[:, 1] / table[:, 1].sum(), table[:, 2], table[:, 3:]
    found = np.zeros(signals.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-signals @ found))
        slope = (say * (chances - sure)) @ signals + PENALTY * found
        curvature = (signals.T * say * chances * (1 - chances)) @ signals + PENALTY * np.eye(len(found))
        found = least_at_zero(curvature, curvature @ found - slope)
    return weights.Confidence(*found.round(2).tolist())


def both_sets(table):
    """For any episode without a look at its answer vectors, and for those that have some."""
    answer = 3 + weights.Confidence._fields.index("answer")
    without = np.where(np.arange(table.shape[1]) == answer, 0, table)
    return {"CONFIDENCE": fit(without), "READ_CONFIDENCE": fit(table[table[:, answer] != 0])}


def outcome(question):
    turn, top = question.scope.recall(question.asked, 1)[0]
    return question.kind, bool(question.right), turn in question.right, top.low_confidence, top.confidence


def report(outcomes):
    kinds, answerable, right, flagged, sureness = map(np.array, zip(*outcomes, strict=True))

    def share(values, among):
        return f"{values[among].mean():.2f} of {among.sum()}" if among.any() else ""

    each = {kind: kinds == kind for kind in sorted(set(kinds))}
    rows = [
        [
            kind,
            share(~flagged, own & answerable),
            share(~flagged, own & right),
            share(flagged, own & ~answerable),
        ]
        for kind, own in each.items()
    ]
    print_table(["held out", "answerable, not flagged", "right, not flagged", "unanswerable, flagged"], rows)
    bins = np.digitize(sureness, BINS[1:-1])
    rows = [
        [f"{low:.1f} to {high:.1f}", *(share(right, own & (bins == place)) for own in each.values())]
        for place, (low, high) in enumerate(pairwise(BINS))
    ]
    print_table(["top match's confidence", *(f"right in {kind}" for kind in each)], rows)


def main():
    arguments = conversations.fitting_parser(__doc__).parse_args()
    with contextlib.ExitStack() as stack:
        questions = [
            question
            for folder in arguments.folders
            for stored in [stack.enter_context(conversations.stored_under(arguments.stores, folder))]
            for question in questions_of(folder.name, stored, arguments.folds)
        ]
        counts, outcomes = Counter(question.group for question in questions), []
        table = np.array([row for question in questions for row in examples(question, counts)], float)
        print(*both_sets(table).items(), sep="\n", flush=True)
        for fold in range(arguments.folds):
            with mock.patch.multiple(weights, **both_sets(table[table[:, 0] != fold])):
                outcomes += [outcome(question) for question in questions if question.fold == fold]
        report(outcomes)


if __name__ == "__main__":
    main()
