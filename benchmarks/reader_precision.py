"""Precision of the reader, on the first facts that it finds in randomly ordered LoCoMo and BEAM turns.

    python benchmarks/reader_precision.py DATA [--develop] [--show-unlabelled]

The verdicts in reader_labels.tsv are model-labelled, by the standard of `extraction.py`. The first three
conversations of each set are for development, and the others for the figure.
"""

import argparse
import hashlib
import json
import random
from collections import Counter
from datetime import datetime
from itertools import islice
from pathlib import Path

from mnemolog.projections.semantic.readings import CONTEXT_TURNS
from mnemolog.workers.encoding.onnx_encoder import OnnxEncoder
from mnemolog.workers.extraction.base import Turn, Utterance
from mnemolog.workers.extraction.reader.reader import ModelReader

LABELS = Path(__file__).with_name("reader_labels.tsv")
DEVELOPED_ON, FACTS_OF_EACH, SEED = 3, 100, 16


def turns_in(path):
    lines = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    said = [Utterance(one["text"], one["speaker"], datetime.fromisoformat(one["at"])) for one in lines]
    for index, line in enumerate(lines):
        before = range(max(index - CONTEXT_TURNS, 0), index)
        context = [said[one] for one in before if lines[one]["session"] == line["session"]]
        yield f"{path.name.split('.')[0]}/{line['id']}", Turn(said[index], context)


def facts_in(paths, reader):
    turns = [pair for path in paths for pair in turns_in(path) if reader.wants(pair[1].utterance.speaker)]
    for name, turn in random.Random(SEED).sample(turns, len(turns)):
        for one in reader.read([turn])[0].statements:
            yield name, turn, f"{one.subject} | {'not ' * one.negated}{one.predicate} | {one.object}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--develop", action="store_true")
    parser.add_argument("--show-unlabelled", action="store_true")
    options = parser.parse_args()
    labels = dict(line.split("\t") for line in LABELS.read_text().splitlines()[1:])
    reader = ModelReader(OnnxEncoder())
    for name in "locomo", "beam":
        paths, verdicts, shown = sorted((options.data / name).glob("*.turns.jsonl")), Counter(), None
        paths = paths[:DEVELOPED_ON] if options.develop else paths[DEVELOPED_ON:]
        for turn_id, turn, fact in islice(facts_in(paths, reader), FACTS_OF_EACH):
            key = hashlib.sha256(f"{turn_id} {fact}".encode()).hexdigest()[:12]
            verdicts[labels.get(key, "unlabelled")] += 1
            if options.show_unlabelled and key not in labels:
                if shown != (shown := turn_id):
                    print(f"{turn.utterance.speaker}: {turn.utterance.text}")
                print(f"    {key}  {fact}")
        print(name, dict(verdicts))


if __name__ == "__main__":
    main()
