"""Finding a person or a topic, and exporting or erasing what was reviewed."""

import json
from dataclasses import replace

import pytest

from mnemolog import Finding, Found, InvalidInputError, NotFoundError, UnlearnTarget
from mnemolog.projections.erasure.redaction import WITHHELD

MARTA = "Marta Kowalska"


def texts(findings):
    return {one.text for one in findings}


def stored(db):
    return {one.text for one in db.episodes()}


def chat(db, *turns, session="s1"):
    said = [turn.partition(": ")[::2] for turn in turns]
    return db.observe_many([{"text": text, "speaker": who, "session": session} for who, text in said])


CERTAIN = {
    "MARTA KOWALSKA rang.": "the name",
    "Kowalska, Marta: account frozen": "another order",
    "Customer Kowalska, Marta is waiting": "another order",
    "Márta Kówalska paid.": "another spelling",
    "Signed, Marta A. Kowalska": "with an initial",
    "ping @MartaKowalska42": "in one word",
    '{"to": "Kowalska,\\u0020Marta"}': "another order",
}
POSSIBLE = {
    "Marta owes money": "part of",
    "Mrs Kowalska is late": "part of",
    "KOWALSKA Marta, row 4": "another order",
    "M. Kowalska signed": "short for",
    "user mkowalska is locked": "short for",
    "Marta Anna Kowalska, born 1980": "middle name",
    "Martha Kowlaska called": "nearly",
    "List do pani Kowalskiej": "nearly",
    "Marta Nowak owes nothing": "someone else",
    "Present: Anna Kowalska, Marta Nowak": "two names in a list",
}
NEITHER = ["The smartass kowtowed.", "Order martini glasses.", "Jan Nowak paid."]


def test_each_spelling_is_certain_or_possible_and_says_why(open_local):
    db = open_local()
    for place, text in enumerate([*CERTAIN, *POSSIBLE, *NEITHER]):
        db.scope(f"agent {place % 3}").observe(text)
    found = db.privacy.find(MARTA)
    for findings, expected in ((found.certain, CERTAIN), (found.possible, POSSIBLE)):
        assert texts(findings) == expected.keys()
        assert [one for one in findings if expected[one.text] not in one.why] == []
    assert (found.certain[0].text, found.possible[-1].text) == (
        "MARTA KOWALSKA rang.",
        "Marta Nowak owes nothing",
    )
    assert {one.scope for one in db.privacy.find(MARTA, scopes=["agent 1"]).certain} == {"agent 1"}


def test_a_nickname_is_certain_only_where_it_is_known_to_be_hers(open_local):
    db = open_local()
    home, vet = db.scope("home"), db.scope("vet")
    home.define_concept(MARTA, "person", ["Tuśka"])
    home.observe_many(["Tuśka rang.", "Tuska wrote.", "Marta Kowalska's nickname is Mimi.", "Mimi is late."])
    chat(home, "user: Marta Kowalska is new here.", "user: Her nickname is Kiki.")
    home.observe("Kiki left early.")
    vet.observe_many(["The cat Tuśka had its shots.", "Mimi the poodle barked."])
    found = db.privacy.find(MARTA)
    assert texts(found.certain) >= {"Tuśka rang.", "Mimi is late."}
    assert texts(found.possible) == {
        "Tuska wrote.",
        "Her nickname is Kiki.",
        "Kiki left early.",
        *stored(vet),
    }
    db.privacy.erase(found, "request 17")
    assert len(stored(vet)) == 2


def test_her_addresses_and_numbers_are_followed_to_other_scopes(open_local):
    db = open_local()
    crm, post = db.scope("crm"), db.scope("post")
    crm.learn(MARTA, "phone", "+48 601 234 567")
    crm.learn(MARTA, "lives_at", "12 Lipowa Street")
    crm.learn(MARTA, "emailed", "help@shop.example")
    crm.observe("Marta Kowalska's email is mk77@example.org. She wrote on 2024-01-15 to jan@example.org.")
    sure = {
        "Missed call from 601-234-567.",
        "SMS to 0048601234567 failed.",
        "Bounce: <MK77@example.org>",
        "Card C-9917",
    }
    doubtful = {"Parcel left at 12 Lipowa Street.", "jan@example.org is away.", "Write to help@shop.example."}
    post.observe_many(
        [*sure, *doubtful, "Invoice 99601234567.", "Call 601 234 5678.", "Closed on 2024-01-15."]
    )
    found = db.privacy.find(MARTA, aliases=["C-9917"])
    assert texts(one for one in found.certain if one.scope == "post") == sure
    assert texts(found.possible) == doubtful


def test_roles_and_pronouns(open_local):
    db = open_local()
    chat(
        db,
        "user: My sister Marta Kowalska is visiting.",
        "assistant: When does she land?",
        "user: He is my taxi.",
    )
    chat(
        db,
        "user: My sis is allergic to nuts.",
        "assistant: Then your sister needs another cake.",
        session="s2",
    )
    chat(
        db,
        "user: Marta Kowalska left.",
        "user: Anna Nowak came, and she stayed.",
        "user: She ate.",
        session="s3",
    )
    chat(
        db, "Otto: My sister is a pilot.", "user: My sister-in-law sings.", "user: She is loud.", session="s4"
    )
    found = db.privacy.find(MARTA)
    assert {text for text in texts(found.certain) if MARTA not in text} == {
        "My sis is allergic to nuts.",
        "Then your sister needs another cake.",
    }
    assert texts(found.possible) == {"When does she land?"}
    db.observe("My sister Ola is a nurse.", speaker="user")
    assert "My sis is allergic to nuts." in texts(db.privacy.find(MARTA).possible)


def test_what_the_reader_links_to_her_is_erased(open_local):
    db = open_local(encoder="minilm", extractor="reader")
    chat(db, "user: My sister Marta Kowalska is visiting.", "user: She lives in Gdansk.")
    chat(db, "user: My sister is allergic to nuts.", "user: I work at Acme.", session="s2")
    chat(db, "assistant: I will note your sister's allergy.", session="s2")
    theirs = ["My sister lives in Lima.", "Does your sister like it?"]
    chat(other := db.scope("other"), f"user: {theirs[0]}", f"assistant: {theirs[1]}")
    db.flush()
    plan = db.plan_unlearn(UnlearnTarget.concept(MARTA), scopes="all")
    assert {change.scope for change in plan.changes} == {"default"}
    found = db.privacy.find(MARTA)
    assert found.possible == []
    db.privacy.erase(found, "request 17")
    assert (stored(db), stored(other)) == ({"I work at Acme."}, set(theirs))


def test_what_is_said_to_her_is_possible(open_local):
    db = open_local()
    chat(db, "Otto: How is your knee?", f"{MARTA}: Better.", "Otto: The printer is broken.")
    chat(db, f"{MARTA}: I take insulin.", "assistant: Insulin must be kept cool.", session="s2")
    found = db.privacy.find(MARTA)
    assert [one.text for one in found.possible] == ["How is your knee?", "Insulin must be kept cool."]


def test_subjects_say_whom_a_write_is_about(open_local):
    db = open_local()
    parcel = db.observe("Her parcel came back.", subjects=[MARTA, MARTA])
    db.observe_messages([{"role": "user", "content": "Where is it?"}], subjects=["Kowalska, Marta"])
    db.learn("parcel 7", "went_to", "Porto", subjects=[MARTA])
    db.observe("His parcel arrived.", subjects=["Jan Nowak"])
    assert db.get_episode(parcel).subjects == [MARTA]
    assert db.sql("select subjects from episodes order by id").to_pylist()[0] == {"subjects": [MARTA]}
    for bad in (MARTA, [""], [7]):
        with pytest.raises(InvalidInputError, match="subjects"):
            db.observe("A remark", subjects=bad)
    found = db.privacy.find(MARTA)
    assert ["subjects" in one.why for one in found.certain] == [True] * 3
    db.privacy.erase(found, "request 17")
    assert (stored(db), db.query_knowledge("parcel 7")) == ({"His parcel arrived."}, [])


def test_a_scope_in_her_name_goes_whole_unless_it_is_excluded(open_local):
    db = open_local()
    own, maybe = db.scope("users/marta-kowalska"), db.scope("marta")
    own.observe("I like figs.")
    own.set_goal("Learn Welsh")
    maybe.observe("I like plums.")
    found = db.privacy.find(MARTA)
    assert [one.kind for one in found.certain] == ["scope", "episode", "goal"]
    assert [one.kind for one in found.possible] == ["scope", "episode"]
    report = db.privacy.erase(found, "r", exclude=[found.certain[0].id], include=[found.possible[0].id])
    assert (db.scopes(), stored(own), stored(maybe)) == (["users/marta-kowalska"], {"I like figs."}, set())
    db.restore_within_window(report.audit_id)
    db.privacy.erase(found, "r")
    assert (db.scopes(), own.active_goals()) == (["marta"], [])


def test_erase_takes_the_review_and_reports_what_came_since(open_store):
    db = open_store()
    a, b = db.scope("a"), db.scope("b")
    call, namesake, part, _ = a.observe_many(
        [f"{MARTA} lives in Oslo.", f"{MARTA} sang.", "Marta owes.", "Marta ran."]
    )
    b.observe("One customer is in Norway.", derived_from=[call])
    found = Found.from_dict(json.loads(json.dumps(db.privacy.find(MARTA).to_dict())))
    assert "derives" in found.certain[-1].why
    late = b.observe(f"{MARTA} wrote again.")
    b.observe(f"{MARTA} is in Norway.", derived_from=[call])
    report = db.privacy.erase(found, reason="request 17", include=[part], exclude=[namesake])
    assert stored(a) | stored(b) == {f"{MARTA} sang.", "Marta ran.", f"{MARTA} wrote again."}
    assert [one.id for one in report.arrived] == [late]
    assert (report.target_kind, report.target.value) == ("person", MARTA)
    assert [one.audit_id for one in db.admin.unlearns()] == [report.audit_id]


def test_restoring_another_unlearn_does_not_bring_her_back(open_local):
    db = open_local()
    db.observe_many([{"text": f"{MARTA} rang.", "source": "log"}, {"text": "Otto rang.", "source": "log"}])
    earlier = db.unlearn(UnlearnTarget.source("log"), "tidying")
    found = db.privacy.find(MARTA)
    assert found.certain == []
    db.privacy.erase(found, "request 17")
    db.restore_within_window(earlier.audit_id)
    assert stored(db) == {"Otto rang."}


def test_a_review_is_checked_against_the_store_and_the_named_scopes(open_local, tmp_path):
    db = open_local()
    hers, theirs = db.scope("a").observe(f"{MARTA} lives in Oslo."), db.scope("b").observe("Otto's secret")
    note = db.scope("a").observe("A note", derived_from=[hers])
    found = db.privacy.find(MARTA, scopes=["a"])
    forged = replace(found, scopes=None, certain=[Finding(theirs, "a", "Otto's secret", "")])
    altered = replace(found, certain=[replace(found.certain[0], text="Another store's text")])
    extracted = db.scope("a").query_knowledge(MARTA)[0].id
    for error, cause, review, options in (
        (NotFoundError, "no memory", forged, {"scopes": ["a"]}),
        (NotFoundError, "no memory", found, {"include": [theirs]}),
        (NotFoundError, "extracted", found, {"include": [extracted]}),
        (InvalidInputError, "another store", altered, {}),
        (InvalidInputError, "not among", found, {"exclude": [theirs]}),
        (InvalidInputError, "both", found, {"include": [hers], "exclude": [hers]}),
        (InvalidInputError, "of type Found", found.to_dict(), {}),
    ):
        with pytest.raises(error, match=cause):
            db.privacy.erase(review, "r", **options)
        with pytest.raises(error, match=cause):
            db.privacy.export(review, tmp_path / "out.json", **options)
    with pytest.raises(InvalidInputError, match="derives from"):
        db.privacy.erase(found, "r", exclude=[note])
    assert (db.admin.unlearns(), list(tmp_path.glob("out.*"))) == ([], [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "a person or a topic"),
        ({"person": "a", "topic": "b"}, "not both"),
        ({"person": " "}, "person"),
        ({"person": "?!"}, "a letter"),
        ({"person": 7}, "person"),
        ({"person": "x" * 301}, "300"),
        ({"person": "a", "aliases": "Kiki"}, "list"),
        ({"topic": "a", "aliases": ["b"]}, "with a person"),
        ({"topic": "a", "limit": 0}, "limit"),
        ({"person": "a", "scopes": "b"}, "list"),
        ({"person": "a", "scopes": []}, "empty"),
        ({"person": "a", "progress": 1}, "function"),
    ],
)
def test_a_bad_search_is_refused(open_local, arguments, cause):
    with pytest.raises(InvalidInputError, match=cause):
        open_local().privacy.find(**arguments)


def test_an_export_has_her_data_whole_and_nobody_elses(open_local, tmp_path):
    db = open_local()
    long = f"{MARTA} wrote: <script>x</script> " + "and so on " * 500
    db.observe(long, source="mail", at="2024-03-01T10:00+01:00", metadata={"ticket": 7})
    mixed = db.observe(f"{MARTA} lives in Oslo. She is well. Jan Nowak lives in Lodz. He is ill. It rained.")
    db.record_outcome(mixed, True, "called back")
    db.assert_belief(f"{MARTA} pays late")
    db.observe_many(["Marta Nowak owes money.", "Otto likes tea."])
    found = db.privacy.find(MARTA)
    document = db.privacy.export(found, tmp_path / "marta.json")
    data, page = ((tmp_path / name).read_text() for name in ("marta.json", "marta.html"))
    assert json.loads(data) == document
    first, second, outcome, belief = document["memories"]
    assert (first["text"], first["source"], first["at"]) == (long, "mail", "2024-03-01T10:00:00+01:00")
    assert (second["withheld"], outcome["text"], belief["kind"]) == (2, "called back", "belief")
    assert [(one["object"], one["derived_from"]) for one in document["derived"] if one["kind"] == "fact"] == [
        ("Oslo", [mixed])
    ]
    for text in (data, page):
        assert all(word in text for word in ("She is well", "It rained", "pays late"))
        assert not any(word in text for word in ("Nowak", "Lodz", "is ill", "Otto"))
    assert "<script>" not in page
    assert "He is ill" in db.privacy.export(found, redact=False)["memories"][1]["text"]
    with pytest.raises(InvalidInputError, match="outside the store"):
        db.privacy.export(found, tmp_path / "store" / "marta.json")


def test_an_export_withholds_other_people_in_lists_clauses_and_fields(open_local):
    db = open_local()
    db.observe(f"Arrears: {MARTA}, 40; Piotr Zielinski, 300")
    db.observe(f"{MARTA} owes 40 euros and Jan Nowak owes 900.")
    db.observe(f"{MARTA} and Ola Lis shared a taxi.")
    details = {"courier": "Olek Wrona", "to": ["12 Lipowa Street"], "ticket": 7}
    db.observe("They argued. Bo swore.", subjects=[MARTA, "Bo"], tags=["Bo", "row"], metadata=details)
    chat(db, f"user: My sister {MARTA} loves pottery. I am in debt.")
    db.set_goal(f"Call {MARTA}. Dismiss Piotr Zielinski.")
    document = db.privacy.export(db.privacy.find(MARTA))
    assert [one["text"].replace(WITHHELD, "#") for one in document["memories"]] == [
        f"Arrears: {MARTA}, 40; #",
        f"{MARTA} owes 40 euros and #",
        f"{MARTA} and Ola Lis shared a taxi.",
        "They argued. #",
        f"My sister {MARTA} loves pottery. #",
        f"Call {MARTA}. #",
    ]
    argued = document["memories"][3]
    assert (argued["subjects"], argued["tags"]) == ([MARTA, WITHHELD], [WITHHELD, "row"])
    assert (argued["metadata"], document["withheld"]) == (details | {"courier": WITHHELD}, 8)


def test_an_export_withholds_the_number_and_address_of_someone_named_beside_her(open_local):
    db = open_local()
    db.observe(f"{MARTA} called. Priya Raman's number is +353 86 555 1111.")
    db.observe(f"{MARTA} lives in Cork. Priya Raman's email is priya@example.ie. She lives in Galway.")
    db.observe(f"{MARTA}'s phone is 087 123 4567 and Priya Raman's phone is 086 999 0000.")
    db.flush()
    found = db.privacy.find(MARTA)
    theirs = "Priya", "555 1111", "priya@example.ie", "Galway", "999 0000"
    whole, redacted = (json.dumps(db.privacy.export(found, redact=one)) for one in (False, True))
    assert all(word in whole for word in theirs)
    assert [word for word in theirs if word in redacted] == []
    assert all(word in redacted for word in ("Cork", "087 123 4567"))


@pytest.mark.parametrize(
    ("name", "text"),
    [("Seán Ó Briain", "Ó BRIAIN, Seán: on leave"), ("Anna van der Berg", "van der Berg, Anna: on leave")],
)
def test_a_surname_that_starts_with_a_particle_is_found_in_a_register(open_local, name, text):
    db = open_local()
    db.observe_many([text, "O dear, the van is late."])
    found = db.privacy.find(name)
    assert (texts(found.certain), found.possible) == ({text}, [])


def test_a_topic_is_found_by_meaning_and_through_the_graph(open_local):
    db = open_local(encoder="minilm", extractor="reader")
    ill = [
        "I take sertraline.",
        "Had another panic attack, the doctor says it is anxiety.",
        "Out of sertraline again.",
    ]
    other = ["The train to Leeds is late.", "Which wine goes with fish?", "My laptop will not boot."]
    db.observe_many(["My health is poor.", *ill, *other])
    db.flush()
    found = db.privacy.find(topic="my health", limit=3)
    assert (texts(found.certain), texts(found.possible)) == ({"My health is poor."}, set(ill))
    db.privacy.erase(found, "asked", include=[one.id for one in found.possible])
    assert stored(db) == set(other)
