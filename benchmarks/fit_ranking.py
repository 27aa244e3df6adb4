"""Fit the ranking's weights, and measure them on conversations that they were not fitted on.

Each FOLDER is one kind of history, and has the same say whatever its size. Conversations are dealt into
folds. For each fold, weights are fitted on the others, and recall is run on it with them. The weights that
are printed last are fitted on all folds: they go into projections/search/weights.py.

Both sets are a softmax regression over each question's candidates, with no weight below 0. `Relevance` is to
find the turns on the subject, outdated or not. `Succession` is to put the evidence first among those.
"""

import contextlib
from collections import defaultdict
from typing import NamedTuple
from unittest import mock

import conversations
import numpy as np
from measuring import print_table

from mnemolog.projections.search import recall, succession, weights
from mnemolog.projections.search.answer_vectors import AnswerVectors

CANDIDATES = 64  # of each question, the best by the weights in use
RELEVANCE_PENALTY, SUCCESSION_PENALTY = 2e-3, 1e-3  # on squared weights
STALE_MARGIN = 2.0  # by how much the evidence should beat what it replaced
NEWTON_STEPS = 8


class Example(NamedTuple):
    kind: str
    fold: int
    signals: np.ndarray  # (candidates, weights)
    offsets: np.ndarray  # what is added to their weighted sum
    wanted: np.ndarray


def fit(examples, penalty):
    """Newton's method, with the weights that would fall below 0 held there."""
    examples = [one for one in examples if one.wanted.any()]
    sizes, kinds = [len(one.wanted) for one in examples], [one.kind for one in examples]
    starts, counts = np.cumsum([0, *sizes[:-1]]), {kind: kinds.count(kind) for kind in set(kinds)}
    say = np.array([1 / counts[kind] / len(counts) for kind in kinds])
    signals, offsets = (np.concatenate([one[part] for one in examples]) for part in (2, 3))
    wanted = np.concatenate([one.wanted / one.wanted.sum() for one in examples])
    found, each = np.zeros(signals.shape[1]), np.repeat(say, sizes)
    for step in range(NEWTON_STEPS):
        scores = signals @ found + offsets
        chances = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
        chances /= np.repeat(np.add.reduceat(chances, starts), sizes)
        slope = (each * (chances - wanted)) @ signals + penalty * found
        likely = signals * chances[:, None]
        means = np.add.reduceat(likely, starts)
        curvature = (likely.T * each) @ signals - (means.T * say) @ means + penalty * np.eye(len(found))
        found += (least_at_zero(curvature, curvature @ found - slope) - found) * (0.5 if step < 3 else 1)
    return found.round(2).tolist()


def least_at_zero(matrix, target):
    free = np.ones(len(target), bool)
    while True:
        solution = np.zeros(len(target))
        solution[free] = np.linalg.solve(matrix[np.ix_(free, free)], target[free])
        if solution.min() >= 0:
            return solution
        free[solution.argmin()] = False


class Question(NamedTuple):
    kind: str
    fold: int
    asked: dict
    turns: np.ndarray  # their ids, by row
    scope: conversations.Stored

    def among(self, rows, *labels):
        return np.isin(self.turns[rows], [turn for label in labels for turn in self.asked.get(label, [])])


def relevance_example(question):
    with mock.patch.object(recall, "ScoredCandidates", wraps=recall.ScoredCandidates) as scored:
        question.scope.recall(question.asked, 10)
    ranking = scored.call_args.args[1]
    best = np.argsort(-ranking.scores)[:CANDIDATES]
    wanted = question.among(ranking.rows[best], "evidence", "stale")
    return Example(question.kind, question.fold, ranking.signals[best], np.zeros(len(best)), wanted)


def succession_examples(question):
    found, signals = [], succession.signals

    def noting(selection, ranking, standings, head, scores):
        table, rows = signals(selection, ranking, standings, head, scores), ranking.rows[head]
        offsets = scores[head] + STALE_MARGIN * question.among(rows, "stale")
        found[:] = [Example(question.kind, question.fold, table, offsets, question.among(rows, "evidence"))]
        return table

    with mock.patch.object(succession, "signals", noting):
        question.scope.recall(question.asked, 10)
    return found


def fitted(questions, examples, without, prefix):
    """Both sets of weights, from all folds but one."""
    relevance = weights.Relevance(*fit([one for one in examples if one.fold != without], RELEVANCE_PENALTY))
    with mock.patch.object(weights, f"{prefix}RELEVANCE", relevance):
        second = [one for asked in questions if asked.fold != without for one in succession_examples(asked)]
    sequels = weights.Succession(*fit(second, SUCCESSION_PENALTY))
    return {f"{prefix}RELEVANCE": relevance, f"{prefix}SUCCESSION": sequels}


def measures(question):
    asked = question.asked
    found = [turn for turn, _ in question.scope.recall(asked, 10)]
    yield "Recall@10", conversations.share_found(asked, found)
    if stale := asked.get("stale"):
        first = next((turn for turn in found[:5] if turn in asked["evidence"] + stale), None)
        yield "current first", first in asked["evidence"]


def main():
    parser = conversations.fitting_parser(__doc__)
    parser.add_argument(
        "--unread", action="store_true", help="fit the sets that serve without answer vectors"
    )
    arguments = parser.parse_args()
    prefix = "" if arguments.unread else "READ_"
    with contextlib.ExitStack() as stack:
        if arguments.unread:
            stack.enter_context(mock.patch.object(AnswerVectors, "in_use", False))
        questions = []
        for folder in arguments.folders:
            stored = stack.enter_context(conversations.stored_under(arguments.stores, folder))
            for number, (one, scope) in enumerate(stored):
                turns, fold = np.array([turn["id"] for turn in one.turns]), number % arguments.folds
                answerable = filter(lambda asked: asked["evidence"], one.questions)
                questions += [Question(folder.name, fold, asked, turns, scope) for asked in answerable]
        examples, marks = list(map(relevance_example, questions)), defaultdict(list)
        for fold in range(arguments.folds):
            with mock.patch.multiple(weights, **fitted(questions, examples, fold, prefix)):
                for question in (one for one in questions if one.fold == fold):
                    for measure, mark in measures(question):
                        marks[question.kind, measure].append(mark)
        rows = [[*key, len(found), f"{np.mean(found):.3f}"] for key, found in sorted(marks.items())]
        print_table(["kind", "measure", "questions", "held out"], rows)
        print(*fitted(questions, examples, None, prefix).items(), sep="\n")


if __name__ == "__main__":
    main()
