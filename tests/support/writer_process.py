"""A second process on a store. It reads a line of JSON, `[method, keywords]`, and answers with one.

Given `write`, it observes notes without a pause, and prints each one's id once it is acknowledged.
"""

import itertools
import json
import sys

from clocks import START

from mnemolog import Memory


def write(db, prefix, count=None):
    for number in itertools.islice(itertools.count(), count):
        texts = [f"{prefix} {number} {part}" for part in ("left", "right")]
        print(json.dumps(dict(zip(texts, db.observe_many(texts), strict=True))), flush=True)


def episodes(db):
    return {episode.text: episode.id for episode in db.between(START, START)}


def recall(db, cue):
    return [match.text for match in db.recall(cue).matches]


def main(path):
    methods = {method.__name__: method for method in (write, episodes, recall)}
    with Memory.open(path, encoder="lexical", clock=lambda: START, compact_after_segments=3) as db:
        for method, keywords in map(json.loads, sys.stdin):
            print(json.dumps(methods[method](db, **keywords)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
