"""A block refuses or flags later writes that have a name, of which the store has only keyed hashes."""

import pytest

from mnemolog import BlockedError, InvalidInputError, SensoryFrame, UnlearnTarget

NAME = "Marta Kowalska"
REFUSED = [
    *("Kowalska, Marta: frozen", "MARTA\n KOWALSKA's cat", "Marta J. Kowalska", "marta_kowalska.pdf"),
    *("Marta%20Kowalska", "Mar\u200bta **Kowalska**", "@MartaKowalska", "Tuska came", "<M.K@Example.com>"),
    *("call 601-234-567 2 times", "tel 0048601234567", "我见了王小明。"),
]
STORED = ["Marta Nowak", "Jan Kowalska and Marta", "Martas Kowalska", "明小王", "601 234 568", "example.com"]


def test_a_name_is_known_however_it_is_typed(open_store):
    db = open_store()
    block = db.privacy.block([NAME, "Tuśka", "m.k@example.com", "+48 601 234 567", "王小明"], "request 17")
    for text in REFUSED:
        with pytest.raises(BlockedError, match=f"block {block.id}"):
            db.observe_many(["goes with its batch", text])
    db.observe_many(STORED)
    assert sorted(one.text for one in db.episodes()) == sorted(STORED)


def test_every_kind_of_write_is_screened_and_old_data_still_works(open_local):
    db = open_local()
    db.observe(f"{NAME} lives in Gdańsk. " + "fog " * 9000)  # read in the background
    plain = db.observe("a remark")
    db.privacy.block([NAME], "request 17")
    assert db.flush() == []
    before = db.position().seqs
    for write in [
        lambda: db.observe("a remark", speaker=NAME),
        lambda: db.observe("a remark", metadata={"deep": [{NAME: 1}]}),
        lambda: db.observe("a remark", triples=[(NAME, "likes", "tea")]),
        lambda: db.observe_messages([{"role": "user", "content": NAME}]),
        lambda: db.scope(NAME).observe("a remark"),
        lambda: db.learn("Ines", "knows", NAME),
        lambda: db.define_concept("M", "person", [NAME]),
        lambda: db.assert_belief(f"{NAME} is late"),
        lambda: db.set_goal(f"call {NAME}"),
        lambda: db.set_context("s", "k", [NAME]),
        lambda: db.annotate(plain, tags=[NAME]),
        lambda: db.observe_sensory(SensoryFrame(NAME)),
    ]:
        with pytest.raises(BlockedError):
            write()
    assert db.recall(NAME, trace_attention=True).matches
    assert db.query_knowledge(NAME)
    assert (db.flush(), db.position().seqs) == ([], before)


def test_a_flag_lists_the_write_until_it_is_unlearned(open_store):
    db = open_store()
    block = db.privacy.block([NAME], "request 17", action="flag", scopes=["default"])
    told = db.observe(f"{NAME} lives in Gdańsk.", idempotency_key="k")
    assert db.observe(f"{NAME} lives in Gdańsk.", idempotency_key="k") == told
    fact = db.learn("Ines", "knows", NAME)
    db.scope("other").observe(NAME)
    assert [(one.id, one.block_id, one.scope, one.text) for one in db.privacy.flagged()] == [
        (told, block.id, "default", f"{NAME} lives in Gdańsk."),
        (fact, block.id, "default", f"Ines knows {NAME}"),
    ]
    db.unlearn(UnlearnTarget.episode(told), "again")
    assert [one.kind for one in db.privacy.flagged()] == ["learned"]


def test_an_erasure_leaves_a_block_that_a_restore_ends_and_a_purge_keeps(open_local):
    db = open_local()
    db.observe(f"{NAME} rang.")
    found = db.privacy.find(NAME, aliases=["m.k@example.com"])
    with pytest.raises(InvalidInputError, match="block"):
        db.privacy.erase(found, "request 17", block=True)
    db.restore_within_window(db.privacy.erase(found, "a mistake", block="refuse").audit_id)
    assert db.privacy.rules() == []
    report = db.privacy.erase(found, "request 17", block="refuse")
    db.purge(report.audit_id)
    assert [(one.audit_id, one.reason) for one in db.privacy.rules()] == [(report.audit_id, "request 17")]
    with pytest.raises(BlockedError):
        db.observe("Write to m.k@example.com")
    with pytest.raises(InvalidInputError, match="not a topic"):
        db.privacy.erase(db.privacy.find(topic="health"), "request 18", block="flag")


def test_rules_hold_in_every_kind_of_copy(open_local, tmp_path):
    db = open_local()
    memo = db.observe("The memo.")
    start = db.position()
    db.privacy.release(db.privacy.block(["Otto"], "ended").id)
    db.privacy.block([NAME], "request 17", scopes=["default"])
    db.privacy.hold(UnlearnTarget.episode(memo), "case 4")
    db.fork(tmp_path / "fork", at=start)
    db.repartition(tmp_path / "wider", 5)
    db.export_jsonl(tmp_path / "all.jsonl")
    open_local("imported").import_jsonl(tmp_path / "all.jsonl")
    for copy in map(open_local, ("fork", "wider", "imported")):
        with pytest.raises(BlockedError):
            copy.observe(NAME)
        copy.observe("Otto")
        with pytest.raises(InvalidInputError, match="case 4"):
            copy.purge(copy.unlearn(UnlearnTarget.pattern("memo"), "request").audit_id)
        assert copy.verify().problems == []


@pytest.mark.parametrize("names", [NAME, [], [" "], ["?!"], [7], ["a " * 33]])
def test_bad_names_are_refused(open_local, names):
    db = open_local()
    with pytest.raises(InvalidInputError, match="name"):
        db.privacy.block(names, "request")
    assert db.privacy.rules() == []


def test_a_refusal_says_which_item_of_a_batch_has_the_name(open_local):
    db = open_local()
    db.observe((again := {"text": "Told before.", "idempotency_key": "k"})["text"], idempotency_key="k")
    db.privacy.block([NAME], "request 17")
    db.privacy.block(["Otto"], "request 18", action="flag")
    with pytest.raises(BlockedError, match=r"^observation 2 has a name"):
        db.observe_many([again, "Otto rang.", {"text": "A call.", "speaker": NAME}, NAME])
    with pytest.raises(BlockedError, match=r"^the scope has a name"):
        db.scope(NAME).observe_many(["One.", "Two."])
    assert (len(db.episodes()), db.privacy.flagged()) == (1, [])
    ids = db.observe_many(["Otto rang.", "It rained.", "Otto left."])
    assert [one.id for one in db.privacy.flagged()] == ids[::2]
