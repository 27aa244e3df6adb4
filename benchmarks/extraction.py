"""Precision of the extractors on 200 random LoCoMo turns, and how many true facts each finds.

    python benchmarks/extraction.py DATA/locomo [--extractors rules spacy] [--show-unlabelled]

The verdicts in extraction_labels.tsv are model-labelled. A triple is true only if the turn asserts it,
with that subject, predicate and polarity, and its object is whole enough to be read without the turn.
The data may not be redistributed, so a label holds a hash of its triple.
"""

import argparse
import hashlib
import json
import random
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

from mnemolog.projections.semantic.triples import Triple
from mnemolog.workers.extraction.base import Extractor, Statement, Utterance
from mnemolog.workers.extraction.rules import RuleExtractor
from mnemolog.workers.extraction.spacy_extractor import SpacyExtractor

DEVELOPED_ON = ("conv-26", "conv-30", "conv-41")
EXTRACTORS = {"rules": RuleExtractor, "spacy": SpacyExtractor}
LABELS = Path(__file__).with_name("extraction_labels.tsv")
# Errors in these draws (seed, turns) led to changes in the rules, so their turns are held out no longer.
SPENT_DRAWS = ((1, 200), (2, 1000))
SEED = 3
TURNS = 200

Sample = dict[tuple[str, str], Utterance]


def draw(folder: Path, seed: int, count: int) -> Sample:
    turns = {}
    for path in sorted(folder.glob("*.turns.jsonl")):
        conversation = path.name.removesuffix(".turns.jsonl")
        if conversation not in DEVELOPED_ON:
            for turn in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
                at = datetime.fromisoformat(turn["at"])
                turns[conversation, turn["id"]] = Utterance(turn["text"], turn["speaker"], at)
    needed = count + sum(size for _, size in SPENT_DRAWS)
    if len(turns) < needed:
        raise SystemExit(f"{folder} has {len(turns)} held-out turns in *.turns.jsonl; {needed} are needed")
    spent = {key for used, size in SPENT_DRAWS for key in random.Random(used).sample(list(turns), size)}
    fresh = [key for key in turns if key not in spent]
    random.Random(seed).shuffle(fresh)
    return {key: turns[key] for key in fresh[:count]}


def digest(statement: Statement) -> str:
    key = Triple(statement.subject, statement.predicate, statement.object).key
    return hashlib.sha256(json.dumps([*key, statement.negated]).encode()).hexdigest()[:12]


def read_labels() -> dict[tuple[str, ...], str]:
    rows = [line.split("\t") for line in LABELS.read_text(encoding="utf-8").splitlines()[1:]]
    return {tuple(row[:3]): row[3] for row in rows}


def report(extractor: Extractor, sample: Sample, show_unlabelled: bool) -> None:
    utterances, labels = list(sample.values()), read_labels()
    extractor.extract(utterances[:1])
    started = time.process_time()
    results = extractor.extract(utterances)
    micros = (time.process_time() - started) / len(utterances) * 1e6
    counts: Counter[str] = Counter()
    for (place, utterance), result in zip(sample.items(), results, strict=True):
        for statement in result.statements:
            key = (*place, digest(statement))
            verdict = labels.get(key, "unlabelled")
            counts[verdict] += 1
            if show_unlabelled and verdict == "unlabelled":
                triple = (
                    statement.subject,
                    "not " * statement.negated + statement.predicate,
                    statement.object,
                )
                print(*key, triple, f"{utterance.speaker}: {utterance.text!r}", sep="\t")
    labelled = counts["true"] + counts["false"]
    precision = f"{counts['true'] / labelled:.2f}" if labelled else "unknown"
    print(
        f"{extractor.name}: precision {precision} ({counts['true']} true, {counts['false']} false), "
        f"{counts['unlabelled']} unlabelled, {micros:,.0f} µs of CPU a turn"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="a folder of conv-NN.turns.jsonl files")
    parser.add_argument("--extractors", nargs="+", choices=EXTRACTORS, default=list(EXTRACTORS))
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--turns", type=int, default=TURNS, help="the first 1,000 are labelled")
    parser.add_argument("--show-unlabelled", action="store_true", help="print them, to be labelled")
    options = parser.parse_args()
    sample = draw(options.data, options.seed, options.turns)
    for name in options.extractors:
        report(EXTRACTORS[name](), sample, options.show_unlabelled)


if __name__ == "__main__":
    main()
