"""Recall@10 and recall latency on conversations, beside BM25 (bm25s) and mem0 in the same run.

Each conversation goes into its own scope, one episode a turn. A question's score is the share of its
evidence turns among the ten episodes returned. conversations.py describes the two file formats.
"""

import argparse
import contextlib
import time
from collections import defaultdict
from unittest import mock

import conversations
import peers
from measuring import percentiles, print_table

from mnemolog.projections.search import weights

K = 10
HEADER = ["Recall@10", "1st, 3rd, ...", "2nd, 4th, ...", "Recall@1"]
ABLATIONS = {
    "answer vectors": ["answer", "long_answer", "own_answer", "later_answer"],
    "signatures": ["gist"],
    "keywords": ["words", "few_words", "covered", "nearby"],
    "centring": ["centring"],
    "the correction for length": ["length"],
    "the pull of nearby turns": ["neighbour", "answer", "question", "before", "two_before", "after"],
    "the graph's own weights": ["by_fact", "by_hop", "mentions", "person", "relation", "answers"],
    "the named speaker": ["speaker", "speaker_on_subject"],
    '"I" and "you"': ["role", "not_assistant"],
    "dates in the cue": ["period", "told_later", "looks_back"],
    "the kind of answer": ["when", "number", "name"],
    "sequels": weights.Succession._fields,
}


def searching(scope, **options):
    return lambda question: [turn for turn, _ in scope.recall(question, K, **options)]


def answers_of(search, conversation, latencies):
    answers = []
    for question in filter(lambda question: question["evidence"], conversation.questions):
        started = time.perf_counter()
        answers.append((question, search(question)))
        latencies.append((time.perf_counter() - started) * 1000)
    return answers


def figures(answers):
    """From each conversation's (question, turns found) pairs, in the order of HEADER."""
    at_k, at_one = (
        [[conversations.share_found(question, found[:k]) for question, found in one] for one in answers]
        for k in (K, 1)
    )
    return [*conversations.by_halves(at_k), conversations.by_halves(at_one)[0]]


def compare(stored, arguments):
    answers, latencies = defaultdict(list), defaultdict(list)
    for conversation, scope in stored:
        with contextlib.ExitStack() as stack:
            systems = {"mnemolog": searching(scope, rerank=False)}
            if arguments.reranker:
                systems["mnemolog, reranked"] = searching(scope)
            systems["bm25s"] = peers.bm25(conversation.turns, K)
            if arguments.mem0:
                systems["mem0"] = stack.enter_context(peers.mem0(conversation.turns, K))
            for name, search in systems.items():
                search({"question": "a first cue, to load what is lazy"})
                answers[name].append(answers_of(search, conversation, latencies[name]))
    print(f"{len(stored)} conversations, {len(latencies['bm25s'])} questions")
    rows = [[name, *figures(answers[name]), *percentiles(latencies[name])] for name in answers]
    print_table(["system", *HEADER, "p50 ms", "p95 ms"], rows)
    if arguments.reranker:
        print("The reranked times leave out embedding the cue, which the row above has put in the cache.")


def ablate(stored):
    rows = []
    for name, zeroed in {"nothing": [], **ABLATIONS}.items():
        sets = {
            name: one
            for name, one in vars(weights).items()
            if name.endswith(("FUSION", "RELEVANCE", "SUCCESSION"))
        }
        changed = {
            name: one._replace(**{field: 0.0 for field in zeroed if field in one._fields})
            for name, one in sets.items()
        }
        with mock.patch.multiple(weights, **changed):
            answers = [answers_of(searching(scope, rerank=False), one, []) for one, scope in stored]
        rows.append([name, *figures(answers)])
    print_table(["without", *HEADER], rows)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    conversations.add_arguments(parser)
    parser.add_argument("--reranker", help="also measure with this one, such as minilm")
    parser.add_argument("--mem0", action="store_true", help="also measure mem0: pip install mem0ai")
    parser.add_argument("--ablation", action="store_true", help="also measure without each signal")
    arguments = parser.parse_args()
    with conversations.stored(arguments, reranker=arguments.reranker) as stored:
        compare(stored, arguments)
        if arguments.ablation:
            ablate(stored)


if __name__ == "__main__":
    main()
