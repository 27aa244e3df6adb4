"""How much of a topic `privacy.find` lists, and how long it takes to find a person beside `plan_unlearn`.

    python benchmarks/privacy.py topics DATA
    python benchmarks/privacy.py scopes [--scopes 10000]

`topics` takes the questions of the category `topic`, each in its conversation's scope. `scopes` searches a
store of support notes. One scope in 200 names the person, and one has her nickname, number and address, so
that `find` has those to follow. Times are the process's CPU seconds.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path
from statistics import mean

import conversations
from measuring import print_table

from mnemolog import Memory, UnlearnTarget

FIRST = 25
PERSON = "Marta Kowalska"
OTHERS = ["Jan Nowak", "Ana Ruiz", "Otto Berg", "Zoë Lindqvist", "Martin Okafor", "Ines Duarte"]
NOTES = [
    "{name} lives in Oslo.",
    "{name} rang about invoice {number}.",
    "Crate {number} went to the wrong bay.",
    "The refund is late, and she wants a call back.",
]
NOTES_PER_SCOPE = 3


def topics(arguments):
    rows = []
    with conversations.stored(arguments) as stores:
        for conversation, stored in stores:
            for question in (one for one in conversation.questions if one.get("category") == "topic"):
                found = stored.db.privacy.find(topic=question["question"], scopes=[conversation.name])
                listed = [stored.turn_of.get(one.id) for one in (*found.certain, *found.possible)[:FIRST]]
                recalled = [turn for turn, _ in stored.recall(question, FIRST)]
                shares = (conversations.share_found(question, turns) for turns in (listed, recalled))
                rows.append([conversation.name, question["question"], len(question["evidence"]), *shares])
    if not rows:
        raise SystemExit(f"{arguments.data} has no question of the category 'topic'")
    sizes, *shares = list(zip(*rows, strict=True))[2:]
    pooled = (sum(map(float.__mul__, column, sizes)) / sum(sizes) for column in shares)
    rows += [["Mean of questions", "", "", *map(mean, shares)], ["All evidence", "", sum(sizes), *pooled]]
    print_table(["Conversation", "Topic", "Evidence", f"find, first {FIRST}", f"recall, k={FIRST}"], rows)


def fill(path, count):
    rng, notes = random.Random(0), []
    for scope in range(count):
        for note in rng.sample(NOTES, NOTES_PER_SCOPE):
            notes.append((f"agent {scope}", note.format(name=rng.choice(OTHERS), number=rng.randrange(9999))))
    notes += [(f"agent {scope}", f"{PERSON} asked for a refund.") for scope in range(0, count, 200)]
    with Memory.create(path, encoder="lexical", consolidation_interval=None) as db:
        db.observe_batch(notes)
        crm = db.scope("agent 0")
        crm.define_concept(PERSON, "person", ["Tuśka"])
        crm.learn(PERSON, "phone", "+48 601 234 567")
        crm.learn(PERSON, "email", "mk77@example.org")
        assert db.flush() == []


def report(label, search):
    """Prints as it goes, since each takes long."""
    started = time.process_time()
    result = search()
    print(f"{label}: {(seconds := time.process_time() - started):.1f} CPU s", flush=True)
    return seconds, result


def scopes(arguments):
    with tempfile.TemporaryDirectory() as scratch:
        path = (arguments.store or Path(scratch)) / str(arguments.scopes)
        if not path.exists():
            fill(path, arguments.scopes)
        with Memory.open(path) as db:
            report("find, loading every scope", lambda: db.privacy.find(PERSON))
            finding, found = report("find", lambda: db.privacy.find(PERSON))
            target = UnlearnTarget.concept(PERSON)
            planning, plan = report("plan_unlearn", lambda: db.plan_unlearn(target, scopes="all"))
    print(f"find takes {finding / planning:.2f} of plan_unlearn's time")
    print(f"{len(found.certain)} certain findings; the plan removes {plan.episodes_removed} episodes")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    runs = parser.add_subparsers(required=True)
    of_topics, of_scopes = runs.add_parser("topics"), runs.add_parser("scopes")
    conversations.add_arguments(of_topics)
    of_scopes.add_argument("--scopes", type=int, default=10_000)
    of_scopes.add_argument("--store", type=Path, help="keep the store here, for a second run")
    of_topics.set_defaults(run=topics)
    of_scopes.set_defaults(run=scopes)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
