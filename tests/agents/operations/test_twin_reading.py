"""Unlearning stays exact with the reader and the consolidator, whenever their workers happen to run."""

import random

import pytest
from twins import derived_state, without_ids

from mnemolog import UnlearnTarget
from mnemolog.projections.semantic.readings import Readings
from mnemolog.projections.semantic.verdicts import Verdicts
from mnemolog.workers.consolidation.consolidator import Consolidator
from mnemolog.workers.extraction.reader.reader import ModelReader

TALK = [
    ("assistant", "Where do you live these days?"),
    ("assistant", "What day is choir?"),
    ("assistant", "Do you still play tennis?"),
    ("assistant", "Who is your dentist?"),
    *(
        ("Ines", text)
        for text in (
            *("Porto now", "Tuesdays", "Thursdays now", "not since March", "Dr Okafor"),
            *("my sister Pia came over", "she works at Siemens", "my brother Otto is a pilot"),
            *("he lives in Quito", "my sister plays the oboe", "I play tennis every week", "I quit tennis"),
            *("I drive a Skoda", "sold the car", "I drive a Honda now", "I take metformin"),
            *(
                "switched to insulin",
                "I love dogs",
                "I really love a dog",
                "choir is on Mondays",
                "I left the choir",
            ),
        )
    ),
]


def state(db):
    facts = [db.query_knowledge(name, history=True) for name in ("Ines's sister", "Ines's brother")]
    return {**derived_state(db), "relatives": without_ids(facts)}


@pytest.fixture
def twins(open_local):
    return [open_local(name, encoder="minilm", partitions=1, track_access=False) for name in ("told", "twin")]


def talk(told, twin, clock, chance, turns):
    """The first store's workers run at random moments, and the twin's only at the end."""
    said = []
    for _ in range(turns):
        clock.advance(seconds=20)
        (speaker, text), secret = chance.choice(TALK), chance.random() < 0.3
        said.append(
            {
                "text": text,
                "speaker": speaker,
                "session": chance.choice("aab"),
                "source": "leak" if secret else "chat",
            }
        )
        told.observe(**said[-1])
        if not secret:
            twin.observe(**said[-1])
        if chance.random() < 0.4:
            told.flush()


def play(told, twin, clock, seed):
    chance = random.Random(seed)
    talk(told, twin, clock, chance, 30)
    before = state(told)
    first = told.unlearn(UnlearnTarget.source("leak"), "asked")
    assert state(told) == state(twin)
    told.restore_within_window(first.audit_id)
    assert state(told) == before
    talk(told, twin, clock, chance, 10)
    second = told.unlearn(UnlearnTarget.source("leak"), "asked")
    assert state(told) == state(twin)
    told.purge(second.audit_id)
    assert state(told) == state(twin)
    assert told.replay().state_digest == twin.state_digest()
    assert told.verify().problems == []


@pytest.mark.parametrize("seed", range(4))
def test_an_unlearn_leaves_what_a_twin_has(twins, clock, seed):
    play(*twins, clock, seed)


def _reviewed_once(self, rows, review=Readings._review):
    review(self, rows)
    self._waiting.values[rows] &= self._latest.values[rows, 0] <= 1


def _never_again(self, pending=Verdicts.pending):
    waiting = pending(self)
    waiting[: len(self._by_episode)] &= self._by_episode.values[:, 1] < 0
    return waiting


@pytest.mark.parametrize(
    "step",
    [(Readings, "_review", _reviewed_once), (Verdicts, "pending", _never_again)],
    ids=["reading", "verdicts"],
)
def test_the_comparison_fails_when_work_is_not_done_again(twins, clock, monkeypatch, step):
    monkeypatch.setattr(*step)
    with pytest.raises(AssertionError, match=r"assert \{"):
        play(*twins, clock, 0)


def test_replay_runs_no_model(twins, clock, monkeypatch):
    db, twin = twins
    talk(db, twin, clock, random.Random(0), 30)
    digest = db.state_digest()
    twin.flush()
    monkeypatch.delattr(ModelReader, "read")
    monkeypatch.delattr(Consolidator, "judge")
    assert (db.replay().state_digest, db.flush(), db.state_digest()) == (digest, [], digest)


def test_a_snapshot_keeps_readings_and_verdicts(open_local, clock):
    db, twin = (open_local(name, encoder="minilm", snapshot_after_events=8) for name in ("store", "twin"))
    talk(db, twin, clock, random.Random(1), 30)
    db.restore_within_window(db.unlearn(UnlearnTarget.source("leak"), "asked").audit_id)
    before = state(db)
    db.reread()
    assert state(db) == before
    db.close()
    again = open_local("store", encoder="minilm", background=False, track_access=False)
    assert (again.stats().pending, again.state_digest()) == (0, before["digest"])


@pytest.mark.parametrize("seed", range(2))
def test_a_correction_goes_with_its_turn_and_no_other(twins, clock, seed):
    (told, twin), chance = twins, random.Random(seed)
    for db in twins:
        db.observe("I speak Basque", speaker="Ines", session="first")
    told.observe("I'm allergic to kiwi", speaker="Ines", session="second", source="leak")
    talk(told, twin, clock, chance, 15)
    for db, predicate, value in (
        (told, "allergic_to", "kale"),
        (told, "speaks", "Breton"),
        (twin, "speaks", "Breton"),
    ):
        db.flush()
        db.correct(db.query_knowledge("Ines", predicate=predicate)[0].id, value)
    talk(told, twin, clock, chance, 10)
    told.unlearn(UnlearnTarget.source("leak"), "asked")
    assert state(told) == state(twin)
    held = {fact.object for fact in told.query_knowledge("Ines")}
    assert held & {"Basque", "Breton", "kiwi", "kale"} == {"Breton"}
