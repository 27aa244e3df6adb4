"""Atoms, promoted beliefs, decay and epochs."""

import threading

import pytest
from answers import texts
from hypothesis import given, settings
from hypothesis import strategies as st

from mnemolog import UnlearnTarget
from mnemolog.actors.requests import consolidation

LIKES = ["I love olives", "I really enjoy olives", "I'm a fan of olives", "I adore olives", "I like olives"]
REWORDINGS = [
    "I love green tea",
    "I really enjoy green tea",
    "Green tea is my favourite",
    "I'm a big fan of green tea",
    "Nothing beats a cup of green tea for me",
    "I adore green tea",
    "Give me green tea any day",
    "I'm fond of green tea",
    "Green tea is what I always go for",
    "I like drinking green tea",
]
CUES = [
    "What are Noor's preferences?",
    "what does Noor like?",
    "preferences",
    "What do I like?",
    "things Noor enjoys",
]


def tell(db, *said):
    return db.observe_many([{"text": text, "speaker": "Noor"} for text in said])


def known(db):
    return [(m.atom.predicate, m.atom.object, m.atom.evidence_count) for m in db.what_about("Noor")]


def counts(report):
    return report.episodes_scanned, report.atoms_created, report.beliefs_promoted, report.contradictions


def test_three_agreeing_episodes_make_an_atom_and_five_a_belief(db):
    episodes = tell(db, *LIKES[:2])
    assert (counts(db.consolidate()), known(db)) == ((2, 0, 0, 0), [])
    episodes += tell(db, LIKES[2])
    assert known(db) == []
    assert counts(db.consolidate()) == (1, 1, 0, 0)
    (match,) = db.what_about("olives")
    assert (match.atom.consolidated, match.atom.source_episodes, match.confidence) == (True, episodes, 0.8)
    episodes += tell(db, LIKES[3])
    assert (counts(db.consolidate()), db.what_do_i_believe()) == ((1, 0, 0, 0), [])
    episodes += tell(db, LIKES[4])
    assert counts(db.consolidate()) == (1, 0, 1, 0)
    (belief,) = db.what_do_i_believe("Noor")
    assert (belief.claim, belief.evidence) == ("Noor likes olives", episodes)
    assert belief.confidence == pytest.approx(32 / 33)
    assert [match.belief for match in db.recall("olives").beliefs] == [belief] == [db.get_belief(belief.id)]
    assert counts(db.consolidate()) == (0, 0, 0, 0)


def test_one_episode_counts_once_however_often_it_says_so(db):
    (episode,) = tell(db, ". ".join(LIKES))
    for _ in range(3):
        db.learn("Noor", "likes", "olives", source_episodes=[episode])
    assert db.consolidate().atoms_created == 0


def test_a_contradiction_is_recorded_and_keeps_a_belief_from_forming(db):
    tell(db, "I hate olives", *LIKES)
    assert counts(db.consolidate()) == (6, 1, 0, 1)
    assert db.what_about("Noor")[0].confidence == 6 / 8
    assert db.what_do_i_believe() == []
    kinds = [event.kind for event in db.what_did_i_learn()]
    assert [kinds.count(k) for k in ("SemanticAtomFormed", "ContradictionDetected", "BeliefAsserted")] == [
        1,
        1,
        0,
    ]


def test_opposites_never_cluster(model_db):
    model_db.observe_many(
        ["Dogs are allowed", "Dogs are not allowed", "Dogs are permitted", "Dogs are forbidden"]
    )
    assert model_db.consolidate().atoms_created == 0
    denial = model_db.observe("Dogs are banned")
    model_db.consolidate()
    (match,) = model_db.what_about("dogs")
    assert (match.atom.negated, match.atom.evidence_count, match.atom.source_episodes[-1]) == (
        True,
        3,
        denial,
    )


def test_a_promoted_belief_is_revised_and_ends_with_its_fact(db, clock):
    tell(db, *["I live in Porto"] * 5)
    db.consolidate()
    (belief,) = db.what_do_i_believe()
    assert db.revise_belief(belief.id, db.observe("a note"), "contradicts").new_confidence == pytest.approx(
        32 / 35
    )
    clock.advance(days=1)
    (moved,) = tell(db, "I moved to Ghent")
    assert counts(db.consolidate()) == (2, 0, 0, 1)
    assert db.what_do_i_believe() == []
    assert (db.get_belief(belief.id).t_valid_end, db.get_belief(belief.id).contradictions[-1]) == (
        clock.now,
        moved,
    )


def test_a_withdrawn_belief_is_not_promoted_again(db):
    tell(db, *LIKES)
    db.consolidate()
    db.withdraw_belief(db.what_do_i_believe()[0].id, "she was being polite")
    tell(db, *LIKES)
    assert (db.consolidate().beliefs_promoted, db.what_do_i_believe()) == (0, [])


def test_unlearning_takes_back_what_the_rest_cannot_support(db):
    episodes = tell(db, *LIKES)
    db.consolidate()
    assert len(db.what_do_i_believe()) == 1
    reports = []
    for episode, left in zip(
        episodes, ([("likes", "olives", 4)], [("likes", "olives", 3)], []), strict=False
    ):
        reports.append(db.unlearn(UnlearnTarget.episode(episode), reason="test"))
        assert (known(db), db.what_do_i_believe()) == (left, [])
    db.restore_within_window(reports[0].audit_id)
    assert known(db) == [("likes", "olives", 3)]


def test_an_atom_fades_after_ninety_days_unless_it_is_recalled(db, clock):
    tell(db, *LIKES[:3], *["I play chess"] * 3)
    db.consolidate()
    clock.advance(days=89)
    assert [m.confidence for m in db.what_about("Noor")] == [0.8, 0.8]
    assert len(db.recall("chess").semantic_atoms) == 1
    db.flush()
    clock.advance(days=1)
    assert [(m.atom.object, m.confidence) for m in db.what_about("Noor")] == [("chess", 0.8), ("olives", 0.4)]
    assert [db.consolidate().atoms_decayed for _ in range(2)] == [1, 0]
    tell(db, LIKES[0])
    assert db.what_about("olives")[0].confidence == 5 / 6


def test_an_epoch_ends_by_the_clock_and_reading_writes_nothing(db, clock):
    tell(db, *LIKES)
    before = db.sql("select count(*) from events")
    assert known(db) == []
    clock.advance(minutes=5)
    assert (known(db), len(db.what_do_i_believe())) == ([("likes", "olives", 5)], 1)
    assert db.sql("select count(*) from events") == before
    assert counts(db.consolidate()) == (5, 1, 1, 0)


def test_an_atom_was_not_known_before_its_epoch_ended(db, clock):
    tell(db, *LIKES)
    then = clock.now
    clock.advance(minutes=5)
    assert [db.query_knowledge("Noor", transaction_as_of=at)[0].consolidated for at in (then, None)] == [
        False,
        True,
    ]


def test_the_thresholds_are_logged_with_their_epoch(open_local, clock):
    db = open_local(consolidation_interval=None, consolidation_min_evidence=1, belief_promotion_threshold=2)
    tell(db, *LIKES[:2])
    clock.advance(days=1)
    assert known(db) == []
    assert counts(db.consolidate()) == (2, 1, 1, 0)
    db.close()
    assert len(open_local().what_do_i_believe()) == 1


def test_writes_and_unlearns_go_on_during_a_consolidation(open_local, monkeypatch):
    db, reports = open_local(), []
    db.observe_many([{"text": "a note", "triples": [(f"P{n // 3}", "likes", "olives")]} for n in range(450)])
    paused, resume = threading.Event(), threading.Event()

    def pause(_):
        paused.set()
        resume.wait(60)

    clock = type("Time", (), {"sleep": pause, "perf_counter": consolidation.time.perf_counter})
    monkeypatch.setattr(consolidation, "time", clock)
    thread = threading.Thread(target=lambda: reports.append(db.consolidate()))
    thread.start()
    assert paused.wait(60)
    tell(db, *LIKES)
    db.unlearn(UnlearnTarget.episode(db.what_about("P99")[0].atom.source_episodes[0]), reason="test")
    assert reports == []
    resume.set()
    thread.join()
    assert (reports[0].atoms_created, db.what_about("P99"), known(db)) == (149, [], [])
    assert counts(db.consolidate()) == (5, 1, 1, 0)


@pytest.mark.parametrize(
    "different",
    ["I prefer window seats", "I can't stand crowded trains", "A window seat is a must when I fly"],
)
def test_ten_rewordings_leave_room_for_another_preference(model_db, different):
    tell(model_db, *REWORDINGS[:5], different, *REWORDINGS[5:])
    assert model_db.consolidate().atoms_created == len(known(model_db))
    # Three of them say as well that she drinks it, which may make an atom of its own.
    ((predicate, liked, evidence),) = [one for one in known(model_db) if one[0] != "drinks"]
    assert (predicate, liked.endswith("green tea"), evidence >= 6) == ("likes", True, True)
    for cue in CUES:
        top = texts(model_db.recall(cue, k=5))
        assert different in top, cue
        assert set(top) & set(REWORDINGS), cue
    assert set(texts(model_db.recall("green tea", k=5))) <= set(REWORDINGS)


def test_another_preference_goes_before_small_talk(model_db):
    talk = [
        "The train was late",
        "The printer is jammed again",
        "The report is due on Friday",
        "Lunch was moved",
    ]
    tell(model_db, *REWORDINGS[:5], "I can't stand crowds", *REWORDINGS[5:], *talk)
    model_db.consolidate()
    assert [cue for cue in CUES if "I can't stand crowds" not in texts(model_db.recall(cue, k=5))] == []


def test_a_dissenting_episode_is_not_taken_for_a_repeat(db):
    tell(db, "Honestly those olives taste awful", *LIKES, *LIKES)
    db.consolidate()
    assert "Honestly those olives taste awful" in texts(db.recall("olives", k=4))


def everything(db):
    facts = db.query_knowledge("Noor", history=True)
    return facts, db.what_do_i_believe(include_withdrawn=True), db.contradictions(), db.what_did_i_learn()


STEPS = st.tuples(
    st.sampled_from(
        ["say"] * 4 + ["learn", "wait", "consolidate", "unlearn", "supersede", "alias", "revise"]
    ),
    st.sampled_from(["likes", "not_likes", "lives_in"]),
    st.sampled_from(["Porto", "Porto", "Oporto", "Ghent"]),
    st.integers(0, 3),
)


@settings(max_examples=25)
@given(steps=st.lists(STEPS, min_size=10, max_size=30))
def test_reads_along_the_way_leave_no_mark_on_later_ones(tmp_path_factory, open_local, clock, steps):
    db = open_local(
        tmp_path_factory.mktemp("reads"), consolidation_min_evidence=2, belief_promotion_threshold=3
    )
    episodes = [db.observe("a note")]
    for action, predicate, value, number in steps:
        chosen, earlier = episodes[-1 - number % len(episodes)], clock.now.replace(year=2025 - number // 2)
        if action == "say":
            episodes.append(db.observe("a note", triples=[("Noor", predicate, value)], at=earlier))
        elif action == "learn":
            db.learn("Noor", predicate, value, source_episodes=[chosen][:number], supersede=number > 1)
        elif action == "wait":
            clock.advance(minutes=3)
        elif action == "consolidate":
            db.consolidate()
        elif action == "alias":
            db.define_concept("Porto", aliases=["Oporto"])
        elif action == "revise":
            for belief in db.what_do_i_believe():
                db.revise_belief(belief.id, chosen, "contradicts")
        elif action == "supersede":
            db.supersede(chosen, db.observe("a correction"))
        elif len(episodes) > 1:
            db.unlearn(UnlearnTarget.episode(chosen), reason="test")
            episodes.remove(chosen)
        everything(db)
    clock.advance(minutes=5)
    kept = everything(db)
    db.replay()
    assert everything(db) == kept
    db.close()
