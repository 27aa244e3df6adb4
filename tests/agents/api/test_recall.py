"""Ranking, tiers and confidence, and the `Query` that asks for them."""

import pickle
from datetime import timedelta

import pytest
from answers import atoms, ids, scored, texts, utc

from mnemolog import Provenance, Query, Tier, Triple

NOTES = [
    "Boiler serviced, new pressure valve fitted",
    "Ferry to the island cancelled by fog",
    "Puppy vaccinated at the clinic on Friday",
    "Quarterly invoices sent to the accountant",
    "Lentil soup with cumin for supper",
]
SCRIPTS = {
    "图书": "明天下午我们去图书馆还书",
    "火锅": "周末全家一起吃了火锅",
    "天气": "今天的天气非常寒冷",
    "ラーメン": "駅の近くでラーメンを食べました",
    "도서관": "내일 도서관에서 만나요",
    "ตลาด": "พรุ่งนี้ฉันจะไปตลาดน้ำ",
    "ВОКЗАЛ": "Старый вокзал закрыли на ремонт",
    "θαλασσα": "Η θάλασσα ήταν ήρεμη",
    "مدرسة": "هذه مَدْرَسَة جديدة",
    "שלום": "אמרתי שָׁלוֹם לשכן",
    "किताब": "मेज़ पर एक किताब रखी है",
    "creme brulee": "Une crème brûlée pour finir",
    "STRASSE": "Die Straße bleibt gesperrt",
    "izmir": "İzmir çok sıcaktı",
    "wifi": "ｗｉｆｉ ｄｏｗｎ",
    "🦒": "zoo trip🦒🦓",
}


def test_an_empty_scope_recalls_nothing(db, model_db):
    for memory in (db, model_db):
        recall = memory.recall("anything")
        assert (recall.matches, recall.semantic_atoms, recall.pending) == ([], [], 0)


def test_a_match_carries_its_provenance(db):
    db.observe_many(NOTES)
    stored = db.observe(
        "Greenhouse vent stuck",
        source="log",
        session="s",
        speaker="Ines",
        at="2024-01-01",
        trace_id="t",
        metadata={"n": 1},
    )
    match = db.recall("stuck vents").matches[0]
    assert (match.episode_id, match.speaker, match.t_valid_start) == (stored, "Ines", utc(2024, 1, 1))
    assert match.provenance == Provenance("log", "s", "t", {"n": 1})


def test_k_cuts_one_ranking(db):
    db.observe_many(f"crate {n} " + "apples " * (n % 4) for n in range(30))
    everything = db.recall("apples", k=100)
    assert len(set(ids(everything))) == 30
    assert scored(db.recall("apples")) == scored(everything)[:10]
    assert scored(db.recall(Query.cue("apples").k(3))) == scored(everything)[:3]
    assert scored(db.recall(Query.cue("apples").k(3), k=1)) == scored(everything)[:1]
    for values in ([m.score for m in everything.matches], [m.confidence for m in everything.matches]):
        assert values == sorted(values, reverse=True)


def test_confidence_runs_from_unrelated_to_identical(db, model_db):
    for memory in (db, model_db):
        memory.observe_many(NOTES)
        same = memory.recall(NOTES[0])
        assert 0.95 < same.matches[0].confidence <= 1
        assert (same.matches[0].low_confidence, same.tier_used) == (False, same.matches[0].tier)
        unrelated = memory.recall("medieval trumpet notation")
        assert (len(unrelated.matches), unrelated.tier_used) == (len(NOTES), Tier.NearestNeighbor)
        assert all(match.low_confidence and 0 <= match.confidence < 0.3 for match in unrelated.matches)


@pytest.mark.parametrize(
    "option", [{"tier_floor": Tier.Gist}, {"tier_floor": "gist"}, {"min_confidence": 0.4}]
)
def test_a_floor_drops_the_guesses(db, option):
    db.observe_many(NOTES)
    assert texts(db.recall("ferry fog", **option)) == [NOTES[1]]
    assert texts(db.recall("medieval trumpet", **option)) == []


def test_tier_thresholds_are_configurable(open_local):
    open_local().observe_many(NOTES)
    assert open_local(similarity_threshold_tier_c=1.0).recall("ferry").tier_used == Tier.NearestNeighbor
    assert texts(open_local(similarity_threshold_tier_d=0.3).recall("ferry")) == [NOTES[1]]


def test_an_entity_is_an_exact_match_that_the_cue_still_ranks(db):
    db.observe_many([*NOTES, "Ines, dentist, Monday", "Ines, passport renewal", "Otto, dentist, Tuesday"])
    spoken = db.observe("Running late", speaker="Ines")
    assert spoken in ids(db.recall(Query.entity("ines").tier_floor(Tier.Exact)))
    recall = db.recall("dentist", entity_name="Ines", tier_floor=Tier.Exact)
    assert (len(recall.matches), recall.tier_used) == (3, Tier.Exact)
    assert texts(recall)[0] == "Ines, dentist, Monday"


def test_a_fact_leads_to_evidence_that_shares_no_word_with_the_cue(db):
    evidence, *_ = db.observe_many(["scan 0042", *NOTES])
    db.learn("Ines", "allergic_to", "walnuts", source_episodes=[evidence])
    recall = db.recall("walnuts")
    assert (ids(recall)[0], recall.tier_used, atoms(recall)) == (evidence, Tier.Exact, [("Ines", "walnuts")])


def test_triples_match_by_role(db):
    forward, backward = db.observe_many(["scan", "scan"])
    db.learn("Ines", "mentors", "Otto", source_episodes=[forward])
    db.learn("Otto", "mentors", "Ines", source_episodes=[backward])
    recall = db.recall(Query(extracted_triples=[Triple("Ines", "mentors", "Otto")]))
    assert atoms(recall)[0] == ("Ines", "Otto")
    assert ids(recall)[0] == forward


def test_a_triple_that_differs_in_one_part_is_similar(db):
    evidence, *_ = db.observe_many(["scan 1", *NOTES])
    db.learn("Ines", "mentors", "Otto", source_episodes=[evidence])
    best = db.recall(Query(extracted_triples=[("Ines", "mentors", "Pia")])).matches[0]
    assert (best.episode_id, best.tier) == (evidence, Tier.Similarity)


def test_an_answer_is_found_through_its_question(db):
    turns = ["Which paint for the hallway?", "Sage green, matte"]
    db.observe_many([*({"text": turn, "session": "s"} for turn in turns), *NOTES])
    assert texts(db.recall("hallway paint", k=2)) == turns


def test_the_named_speaker_comes_first(db):
    db.observe_many({"text": "Bike stolen", "speaker": name, "session": name} for name in ("Ines", "Otto"))
    for name in ("Ines", "Otto"):
        assert db.recall(f"what did {name} say about a bike?").matches[0].speaker == name


def test_a_recency_window_favours_recent_episodes(db, clock):
    recent = db.observe("tyres checked", at=clock.now - timedelta(hours=1))
    db.observe("tyres checked", at="2020-01-01")
    assert ids(db.recall("tyres", recency_window=timedelta(days=1)))[0] == recent


def test_an_attention_trace_says_why_each_candidate_was_left_out(db, clock):
    db.observe_many([*NOTES, "Ferry tickets booked"])
    query = Query.cue("ferry").k(1).tier_floor(Tier.Gist)
    assert db.recall(query).attention_trace is None
    recall = db.recall(query.trace_attention(True))
    trace = recall.attention_trace
    assert (trace.query, trace.timestamp) == (query.trace_attention(True), clock.now)
    assert [c.episode_id for c in trace.candidates if c.retained] == ids(recall)
    assert {c.rejection_reason for c in trace.candidates} == {None, "beyond k", "below tier_floor"}


def test_goal_bias_without_goals_changes_nothing(db):
    db.observe_many(NOTES)
    assert scored(db.recall(Query.cue("soup").with_goal_bias(1.0))) == scored(db.recall("soup"))


def test_any_script_is_searchable(db, model_db):
    for memory in (db, model_db):
        memory.observe_many([*SCRIPTS.values(), *NOTES])
        assert {cue: texts(memory.recall(cue))[0] for cue in SCRIPTS} == SCRIPTS


def test_the_model_finds_by_meaning(model_db):
    model_db.observe_many(NOTES)
    cues = ["heating repair", "boat trip called off", "dog injection", "tax paperwork", "evening meal"]
    assert [texts(model_db.recall(cue))[0] for cue in cues] == NOTES


@pytest.mark.parametrize("place", [0, 30, 60])
def test_a_passage_anywhere_in_a_long_text_is_found_by_meaning(model_db, place):
    filler = [f"Agenda point {n}: the committee reviewed parking permits and adjourned." for n in range(60)]
    passage = (
        "Lava poured from the crater all night. Ash buried the slopes, and molten rock reached the sea. "
        "Geologists measured tremors and sulphur plumes while magma kept rising under the summit."
    )
    text = " ".join([*filler[:place], passage, *filler[place:]])
    model_db.observe_many([text, " ".join(filler), *NOTES])
    model_db.flush()  # on a busy machine, so many chunks take longer than a recall waits
    assert texts(model_db.recall("volcanic eruption"))[0] == text


def test_chaining_and_keywords_build_the_same_query():
    base = Query.cue("tea")
    chained = (
        base.k(5)
        .with_session("s")
        .with_metadata({"n": 1})
        .as_of("2024-01-01")
        .transaction_at("2024-02-01")
        .tier_floor(Tier.Gist)
        .min_confidence(0.5)
        .trace_attention(True)
        .with_goal_bias(0.25)
    )
    fields = {
        "k": 5,
        "session_id": "s",
        "valid_as_of": utc(2024, 1, 1),
        "transaction_as_of": utc(2024, 2, 1),
        "tier_floor": Tier.Gist,
        "min_confidence": 0.5,
        "trace_attention": True,
        "goal_bias_weight": 0.25,
    }
    assert chained == Query("tea", metadata={"n": 1}, **fields) == base.replace(metadata={"n": 1}, **fields)
    assert {name: getattr(chained, name) for name in fields} == fields
    assert pickle.loads(pickle.dumps(chained)) == chained != base
    assert (base, repr(base), base.k) == (Query("tea"), "Query(cue_text='tea')", 10)


@pytest.mark.parametrize("name", ["k", "tier_floor", "min_confidence", "trace_attention", "metadata"])
def test_a_field_read_from_one_query_can_be_given_to_another(name):
    query = Query("tea", k=3, tier_floor="gist", min_confidence=0.5, trace_attention=True, metadata={"n": 1})
    assert query.replace(**{name: getattr(query, name)}) == query
