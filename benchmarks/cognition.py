"""Consolidation, the cognitive writes, the learning log and signature decoding, on generated text.

python benchmarks/cognition.py [--encoder minilm] [--runtime ray]
"""

import argparse
import itertools
import random
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from measuring import bare_parquet_write, percentiles, print_table, timed

from mnemolog import Belief, Memory, Triple

EPISODES, MORE, CALLS, ROUND_TRIPS, CONCEPTS = 10_000, 100, 300, 300, 1000
HOURS = 7 * 24
SYLLABLES = ["ka", "lo", "mi", "ren", "tu", "vas", "do", "bel", "nor", "shi", "pa", "gun"]
PASTIMES = ["chess", "rowing", "opera", "pottery", "olives", "cycling", "poetry", "sushi", "fencing", "cider"]
WORDINGS = {
    "likes": ["I love {}", "I really enjoy {}", "I'm a big fan of {}", "I adore {}, to be honest"],
    "dislikes": ["I can't stand {}", "I don't like {} anymore"],
    "home": ["I live in {}", "I'm based in {}", "I moved to {}"],
    "work": ["I work at {}", "I'm employed by {}", "I work for {} these days"],
}
PREDICATES = ["likes", "knows", "owes", "visited", "works_at", "teaches", "manages", "sold", "fears", "met"]


class Clock:
    def __init__(self):
        self.now = datetime(2025, 1, 6, tzinfo=UTC)

    def __call__(self):
        return self.now


def names(rng, count):
    return rng.sample(["".join(parts).title() for parts in itertools.product(SYLLABLES, repeat=3)], count)


def turns(rng):
    """Talk of 200 people. Seven turns in ten state a fact; now and then one moves or changes their mind."""
    pool = names(rng, 280)
    people, choices = pool[:200], {"home": pool[200:240], "work": pool[240:]}
    lives = {
        person: {"likes": rng.sample(PASTIMES, 3), **{key: rng.choice(of) for key, of in choices.items()}}
        for person in people
    }
    while True:
        life = lives[speaker := rng.choice(people)]
        topic = rng.choices(["likes", "dislikes", "home", "work", None], [40, 1, 15, 14, 30])[0]
        if topic in choices and rng.random() < 0.03:
            life[topic] = rng.choice(choices[topic])
        if topic is None:
            text = f"Could you ask {rng.choice(people)} about ticket {rng.randrange(9000)} before lunch?"
        else:
            text = rng.choice(WORDINGS[topic]).format(
                life[topic] if topic in choices else rng.choice(life["likes"])
            )
        yield {"text": text, "speaker": speaker}


def store(db, talk, count):
    ids = db.observe_many(itertools.islice(talk, count))
    db.flush()
    db.recall("chess")  # lexical signatures are made on first use
    return ids


def consolidation(db, rng):
    talk = turns(rng)
    store(db, talk, EPISODES)
    first = db.consolidate()
    store(db, talk, MORE)
    second = db.consolidate()
    found = f"{first.atoms_created} atoms, {first.beliefs_promoted} beliefs"
    yield f"consolidate, {EPISODES:,} episodes ({found})", f"{first.elapsed_ms:.1f} ms", "2,000 ms"
    yield f"consolidate, {MORE} more", f"{second.elapsed_ms:.1f} ms", f"{first.elapsed_ms / 10:.1f} ms"


def writes(db, rng, folder):
    people = names(rng, CALLS)
    calls = {
        "bare fsynced Parquet write": lambda _: bare_parquet_write(folder),
        "set_goal": lambda name: db.set_goal(f"Book a room for {name}"),
        "assert_belief": lambda name: db.assert_belief(f"{name} likes {rng.choice(PASTIMES)}"),
        "self_vector": lambda _: db.self_vector(),
    }
    rounds = [
        [timed(call, name) for call in calls.values()] for name in people
    ]  # in turn, to share the noise
    for label, samples in zip(calls, zip(*rounds, strict=True), strict=True):
        yield f"{label}, p50", f"{percentiles(samples)[0]:.2f} ms", "" if "bare" in label else "5 ms"


def learning(db, rng, clock):
    """A week of hours, each with episodes, a goal, a belief with evidence, and an automatic epoch."""
    talk, people, since = turns(rng), names(rng, HOURS), clock.now
    for name in people:
        episodes = db.observe_many(itertools.islice(talk, EPISODES * 7 // 10 // HOURS))
        db.complete_goal(db.set_goal(f"Write to {name}"), episodes[:1])
        belief = db.assert_belief(Belief(f"{name} likes {rng.choice(PASTIMES)}", 0.6))
        db.revise_belief(belief, episodes[1], rng.choice(["supports", "contradicts"]))
        clock.now += timedelta(hours=1)
    db.flush()
    db.recall("chess")
    first, later = timed(db.what_did_i_learn, since), []
    for turn in itertools.islice(talk, 20):
        db.observe(**turn)
        db.flush()
        clock.now += timedelta(minutes=5)
        later.append(timed(db.what_did_i_learn, since))
    label = f"what_did_i_learn, {len(db.what_did_i_learn(since)):,} events"
    yield f"{label}, p50 with a write before each call", f"{percentiles(later)[0]:.1f} ms", "50 ms"
    yield f"{label}, first call on the scope", f"{first:.1f} ms", "50 ms"


def round_trips(db, rng):
    concepts = names(rng, CONCEPTS)
    pairs = zip(concepts[::2], itertools.cycle(PREDICATES), concepts[1::2], strict=False)
    db.observe("A list of who is who", triples=list(pairs))
    for label, spread in (("any parts", CONCEPTS), ("shared parts", 3)):
        sent = recovered = false = 0
        for _ in range(ROUND_TRIPS):
            some, predicates = rng.sample(concepts, spread), rng.sample(PREDICATES, min(spread - 1, 10))
            drawn = [(*rng.sample(some, 2), rng.choice(predicates)) for _ in range(rng.randint(1, 3))]
            triples = [Triple(subject, predicate, value) for subject, value, predicate in drawn]
            wanted = {triple.key for triple in triples}
            got = {triple.key for triple in db.signature_to_triples(db.triples_to_signature(triples))}
            sent, recovered, false = (
                sent + len(wanted),
                recovered + len(wanted & got),
                false + len(got - wanted),
            )
        yield f"triples recovered of {sent}, {label}", f"{recovered / sent:.1%}, {false} false", "95%"
    a, b = concepts[:2]
    there, back = (db.triples_to_signature([triple]) for triple in ((a, "likes", b), (b, "likes", a)))
    yield 'similarity of "A likes B" and "B likes A"', f"{there.similarity(back):.2f}", "below 1"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--encoder", default="lexical")
    parser.add_argument("--runtime", default="local", choices=["local", "ray"])
    options, clock, rng = parser.parse_args(), Clock(), random.Random(7)
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory.open(Path(folder, "store"), clock=clock, **vars(options)) as db,
    ):
        store(warm := db.scope("warm-up"), turns(rng), MORE)  # so that compiling kernels is in no figure
        warm.consolidate()
        rows = [
            *consolidation(db, rng),
            *writes(db, rng, folder),
            *learning(db.scope("week"), rng, clock),
            *round_trips(db.scope("signatures"), rng),
        ]
    print_table(["Measure", "Result", "Target"], rows)


if __name__ == "__main__":
    main()
