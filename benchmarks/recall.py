"""Recall@10 and recall latency on conversations, beside BM25 (bm25s) in the same run.

The folder holds NAME.turns.jsonl (id, session, speaker, at, text) and NAME.questions.jsonl (question,
evidence, category). Each conversation goes into its own scope, one episode a turn. A question's score is
the share of its evidence turns among the ten episodes returned.
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import bm25s
import numpy as np
import Stemmer
from measuring import percentiles, print_table

from mnemolog import Memory

K = 10


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def mnemolog_search(db, turns):
    ids = db.observe_many({key: turn[key] for key in ("text", "session", "speaker", "at")} for turn in turns)
    if failed := db.flush():
        raise SystemExit(f"background work failed: {failed[0]}")
    turn_of = dict(zip(ids, (turn["id"] for turn in turns), strict=True))
    return lambda question: [turn_of[match.episode_id] for match in db.recall(question, k=K).matches]


def bm25_search(turns):
    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    index = bm25s.BM25()
    index.index(
        bm25s.tokenize([f"{t['speaker']}: {t['text']}" for t in turns], **options), show_progress=False
    )

    def search(question):
        rows, _ = index.retrieve(
            bm25s.tokenize(question, **options), k=min(K, len(turns)), show_progress=False
        )
        return [turns[row]["id"] for row in rows[0]]

    return search


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder", default="minilm")
    parser.add_argument("--extractor", default="rules")
    parser.add_argument("--runtime", default="local")
    options = vars(parser.parse_args())
    files = sorted((folder := options.pop("folder")).glob("*.turns.jsonl"))
    if not files:
        raise SystemExit(f"{folder} has no NAME.turns.jsonl")
    scores, latencies = defaultdict(lambda: ([], [])), defaultdict(list)
    with tempfile.TemporaryDirectory() as store, Memory.open(store, **options) as db:
        for number, file in enumerate(files):
            turns, questions = read(file), read(file.with_name(file.name.replace(".turns.", ".questions.")))
            systems = {"mnemolog": mnemolog_search(db.scope(file.name), turns), "bm25s": bm25_search(turns)}
            for name, search in systems.items():
                for question in questions:
                    started = time.perf_counter()
                    found = search(question["question"])
                    latencies[name].append((time.perf_counter() - started) * 1000)
                    evidence = set(question["evidence"])
                    scores[name][number % 2].append(len(evidence.intersection(found)) / len(evidence))
    rows = [
        [
            name,
            *(f"{np.mean(part):.3f}" if part else "" for part in (odd + even, odd, even)),
            *percentiles(latencies[name]),
        ]
        for name, (odd, even) in scores.items()
    ]
    print(f"{len(files)} conversations, {len(latencies['bm25s'])} questions")
    print_table(["system", "Recall@10", "1st, 3rd, ...", "2nd, 4th, ...", "p50 ms", "p95 ms"], rows)


if __name__ == "__main__":
    main()
