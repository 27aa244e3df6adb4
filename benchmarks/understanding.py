"""Which of a year's facts a store holds at its end, and what reading costs beside encoding.

usage: understanding.py [--extractor NAME] [--llm URL] [--show] [HISTORY ...]

The histories in `histories/` are model-written and model-labelled, and the reader was not trained on them.
In one, `@ TIME` starts a session, `U:` and `A:` are turns, and `= STATUS | SUBJECTS | VALUES | GLOSS` labels
a fact as current, past or never true. It is held if a fact of one of the subjects has one of the values in
an object of up to six words.
"""

import argparse
import re
import tempfile
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

from mnemolog import LlmProvider, Memory

SPEAKERS = {"U:": "user", "A:": "assistant"}


def read(path):
    turns, labels = [], []
    for line in path.read_text(encoding="utf-8").splitlines():
        mark, _, rest = line.partition(" ")
        if mark == "@":
            session, at = rest, datetime.fromisoformat(rest.strip()).replace(tzinfo=UTC)
        elif mark in SPEAKERS:
            at += timedelta(seconds=30)
            turns.append({"text": rest, "speaker": SPEAKERS[mark], "session": session, "at": at})
        elif mark == "=":
            status, subjects, values, gloss = (part.strip() for part in rest.split("|"))
            labels.append((status, re.split(r",\s*", subjects), re.split(r",\s*", values), gloss))
    return turns, labels


def held(db, subjects, values):
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, values))})s?(?!\w)", re.IGNORECASE)
    facts = (fact for subject in subjects for fact in db.query_knowledge(subject) if not fact.negated)
    return [fact for fact in facts if len(str(fact.object).split()) <= 6 and pattern.search(str(fact.object))]


def stored(folder, turns, extractor, llm=None):
    """The store, and the CPU seconds that it took to take the turns in."""
    db, started = Memory.open(folder, extractor=extractor, llm=llm), time.process_time()
    if llm:  # like the reader, it is to see the assistant's turns only as context
        turns = [turn if turn["speaker"] == "user" else {**turn, "triples": []} for turn in turns]
    db.observe_many(turns)
    if failed := db.flush():
        print(len(failed), "turns failed:", failed[0])
    return db, time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("histories", nargs="*", type=Path)
    parser.add_argument("--extractor", default="auto")
    parser.add_argument("--llm", help="the URL of a chat endpoint, for --extractor llm")
    parser.add_argument("--show", action="store_true", help="print each label that comes out wrong")
    options = parser.parse_args()
    llm = options.llm and LlmProvider(options.llm, "local", timeout=600, retries=0)
    marks, seconds = defaultdict(list), defaultdict(float)
    with tempfile.TemporaryDirectory() as scratch:
        if not llm:
            stored(Path(scratch, "warm"), ["I row.", "I quit rowing."], options.extractor)[0].close()
        for path in options.histories or sorted(Path(__file__).with_name("histories").glob("*.txt")):
            turns, labels = read(path)
            for extractor in dict.fromkeys(["rules", options.extractor]):
                db, taken = stored(Path(scratch, path.stem, extractor), turns, extractor, llm)
                seconds[extractor] += taken
                with db:
                    for status, subjects, values, gloss in labels:
                        found = held(db, subjects, values)
                        marks[extractor, status].append(bool(found))
                        if options.show and extractor != "rules" and bool(found) != (status == "current"):
                            print(path.stem, status, gloss, [(one.predicate, one.object) for one in found])
    for (extractor, status), found in sorted(marks.items()):
        print(f"{extractor}: {mean(found):.2f} of {len(found)} {status} facts held")
    print(", ".join(f"{taken:.2f} CPU s with {extractor}" for extractor, taken in seconds.items()))


if __name__ == "__main__":
    main()
