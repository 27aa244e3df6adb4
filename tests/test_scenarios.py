"""Faults that users have met in other memory systems. Those of the MCP server are tested beside it."""

import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import writer_process
from answers import atoms, every_read, ids, objects, stored_texts, texts, utc
from raw_logs import files_under, holding
from toy_encoders import Fault, toy_encoder

from mnemolog import EncoderVersionMismatchError, InvalidInputError, UnlearnTarget, cli
from mnemolog.actors.requests.consolidation import Consolidate

MARKER = "quillwort"


def at_once(count, call):
    gate = threading.Barrier(count)

    def run(_):
        gate.wait()
        return call()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


@pytest.mark.parametrize("stated", ["in words", "as facts"])
def test_an_unlearned_fact_is_in_no_read_after_reopening(open_local, stated):
    with open_local() as db:
        if stated == "in words":
            secret, _ = db.observe_many([f"Ana likes {MARKER}.", "Ana works at Fjordline."])
            target = UnlearnTarget.episode(secret)
        else:
            secret, _ = db.learn("Ana", "likes", MARKER), db.learn("Ana", "works_at", "Fjordline")
            target = UnlearnTarget.fact(secret)
        assert MARKER in every_read(db, MARKER, "Ana", secret)
        db.unlearn(target, "asked")
    db = open_local()
    assert MARKER not in every_read(db, MARKER, "Ana", secret) + db.get_context("Ana likes").text
    assert objects(db.query_knowledge("Ana")) == ["Fjordline"]


def test_a_repeated_recall_does_not_bring_back_what_was_unlearned(db):
    secret, kept = db.observe_many([f"The shed key is under the {MARKER}", "The shed roof leaks"])
    assert ids(db.recall("shed key")) == [secret, kept]
    db.unlearn(UnlearnTarget.episode(secret), "asked")
    assert ids(db.recall("shed key")) == [kept]
    db.replay()
    assert ids(db.recall("shed key")) == ids(db.recall("shed key")) == [kept]


def test_emptying_one_scope_leaves_another_as_it_was(open_local):
    first = open_local(partitions=1)
    second = first.scope("second")
    for db in first, second:
        db.observe_many(["Ana lives in Bergen."] * 3)
        db.learn("Ana", "likes", "rowing")
        db.consolidate()
    before = second.state_digest()
    first.purge(first.unlearn(UnlearnTarget.scope(), "account closed").audit_id)
    assert (stored_texts(first), first.query_knowledge("Ana")) == ([], [])
    assert second.state_digest() == before == second.replay().state_digest


def test_an_encoding_that_an_unlearn_overtakes_is_dropped(open_local, tmp_path):
    with Fault(tmp_path, MARKER, "stall") as fault:
        db = open_local(encoder=toy_encoder(fault=fault))
        secret = db.observe(f"the {MARKER} grows by the jetty")
        fault.wait_until_met()
        report = db.unlearn(UnlearnTarget.episode(secret), "asked")
    assert db.flush() == []
    assert MARKER not in every_read(db, MARKER, "jetty", secret)
    db.purge(report.audit_id)
    assert holding(files_under(tmp_path / "store"), MARKER) == []
    assert db.sql("select id from events where kind = 'encoded' and payload is not null").num_rows == 0


def test_a_consolidation_that_an_unlearn_overtakes_leaves_nothing(open_local, tmp_path, monkeypatch):
    db, prepare = open_local(), Consolidate.prepare
    secret, *_ = db.observe_many([{"text": f"Ana likes {MARKER}.", "source": "diary"}] * 6)
    reports = []

    def overtaken(*arguments):
        prepared = prepare(*arguments)
        with ThreadPoolExecutor(1) as pool:
            reports.append(pool.submit(db.unlearn, UnlearnTarget.source("diary"), "asked").result())
        return prepared

    assert MARKER in every_read(db, MARKER, "Ana", secret)
    monkeypatch.setattr(Consolidate, "prepare", overtaken)
    outcome = db.consolidate()
    assert (outcome.atoms_created, outcome.beliefs_promoted) == (0, 0)
    assert MARKER not in every_read(db, MARKER, "Ana", secret)
    db.purge(reports[0].audit_id)
    assert holding(files_under(tmp_path / "store"), MARKER) == []


def test_a_new_home_is_current_and_the_old_one_is_history(db):
    db.learn("Ana", "lives_in", "Bergen", valid_from="2021-01-01")
    db.learn("Ana", "lives_in", "Cusco", valid_from="2023-01-01")
    assert objects(db.query_knowledge("Ana")) == ["Cusco"]
    assert objects(db.query_knowledge("Ana", "2022-01-01")) == ["Bergen"]
    assert objects(db.query_knowledge("Ana", history=True)) == ["Cusco", "Bergen"]
    found = db.recall("where does Ana live?", include_superseded=True)
    assert atoms(found) == [("Ana", "Cusco"), ("Ana", "Bergen")]


def test_a_fact_about_an_object_does_not_end_the_fact_that_named_it(db):
    db.observe("Ana works at Fjordline.")
    db.observe("Fjordline uses Erlang.")
    found = db.query_knowledge("Ana", depth=2)
    assert [(fact.object, fact.t_valid_end) for fact in found] == [("Fjordline", None), ("Erlang", None)]


def test_parallel_repeats_make_one_episode_and_one_fact(db):
    assert len(set(at_once(8, lambda: db.observe("Paid the mooring fee", idempotency_key="fee")))) == 1
    assert stored_texts(db) == ["Paid the mooring fee"]
    at_once(8, lambda: db.learn("Ana", "sails", "Petrel"))
    assert objects(db.query_knowledge("Ana", history=True)) == ["Petrel"]


def test_ten_wordings_of_one_preference_do_not_crowd_out_another(model_db):
    wordings = [
        "Ana likes green tea.",
        "Ana really likes green tea.",
        "Ana loves green tea.",
        "Ana prefers green tea.",
        "Ana enjoys green tea.",
        "Green tea is what Ana likes best.",
        "Ana is fond of green tea.",
        "Ana's favourite drink is green tea.",
        "Ana would always choose green tea.",
        "Ana has a preference for green tea.",
    ]
    model_db.observe_many([*wordings, "Ana likes an aisle seat."])
    model_db.consolidate()
    for cue in "What are Ana's preferences?", "what does Ana like?":
        best = " ".join(texts(model_db.recall(cue, k=5))).lower()
        assert "green tea" in best
        assert "aisle seat" in best


@pytest.mark.parametrize("encoder", ["lexical", "minilm"])
def test_two_chinese_characters_find_their_sentence(shared_stores, encoder):
    db = shared_stores(encoder)
    sentences = [
        "明天早上我要去银行办事",
        "她的妹妹正在学习钢琴",
        "The piano is out of tune",
        "这家饭馆的面条很好吃",
    ]
    db.observe_many(sentences)
    assert [texts(db.recall(cue))[0] for cue in ("钢琴", "银行")] == [sentences[1], sentences[0]]


def test_odd_text_comes_back_whole_or_is_refused(model_db):
    odd = ["the log ends <|endoftext|> here [SEP] [CLS]", "before\0after"]
    model_db.observe_many(odd)
    with pytest.raises(InvalidInputError, match="lone surrogate at position 4"):
        model_db.observe("half\ud83d")
    assert model_db.flush() == []
    model_db.replay()
    assert stored_texts(model_db) == odd
    assert [texts(model_db.recall(text))[0] for text in odd] == odd


def test_yesterday_is_counted_from_the_date_in_the_file(open_local, tmp_path):
    (file := tmp_path / "diary.csv").write_text(
        "date,author,note\n24 May 2023,Ana,Yesterday I moved to Cusco.\n"
    )
    assert cli.main(["ingest", str(tmp_path / "store"), str(file), "--encoder", "lexical"]) == 0
    db = open_local()
    [episode], [fact] = db.episodes(), db.query_knowledge("Ana")
    assert episode.dates == [fact.t_valid_start] == [utc(2023, 5, 23)]


def test_a_store_opens_as_it_is_after_its_writer_is_killed(open_local, tmp_path):
    command, acknowledged = [sys.executable, writer_process.__file__, tmp_path / "store"], {}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        print(json.dumps(["write", {"prefix": "note"}]), file=writer.stdin, flush=True)
        for line in writer.stdout:  # it writes without a pause, so the kill falls within a write
            acknowledged |= json.loads(line)
            if len(acknowledged) == 20:
                writer.kill()
    assert writer.returncode == -signal.SIGKILL
    db = open_local()
    assert {db.get_episode(episode).text: episode for episode in acknowledged.values()} == acknowledged
    assert db.get_episode(db.observe("written afterwards")) is not None
    assert db.verify().ok


def test_another_encoder_is_refused_with_the_way_to_migrate(open_local):
    with open_local() as db:
        db.observe("The tide turns at six")
        digest = db.state_digest()
    with pytest.raises(EncoderVersionMismatchError, match=r"migrate_encoders.*mnemolog migrate"):
        open_local(encoder=toy_encoder())
    db = open_local()
    assert (texts(db.recall("tide")), db.state_digest()) == (["The tide turns at six"], digest)


def test_an_encoder_that_fails_on_one_episode_holds_up_no_other(open_local, tmp_path):
    three = ["first the oars", f"second the {MARKER}", "third the sail"]
    with Fault(tmp_path, MARKER, "raise") as fault:
        db = open_local(encoder=toy_encoder(fault=fault))
        episodes = db.observe_many(three)
        assert [job.episode_id for job in db.flush()] == [episodes[1]]
        assert stored_texts(db) == three
        assert [db.get_episode(one).gist_signature is not None for one in episodes] == [True, False, True]
    assert db.flush() == []
    assert db.get_episode(episodes[1]).gist_signature is not None


def test_a_range_filter_compares_numbers_and_an_unknown_operator_is_an_error(db):
    db.observe_many(
        [{"text": f"a rope of {metres} metres", "metadata": {"m": metres}} for metres in (5, 15, 25)]
    )
    assert texts(db.recall("rope", metadata={"m": {"gte": 10, "lte": 20}})) == ["a rope of 15 metres"]
    with pytest.raises(InvalidInputError, match="roughly"):
        db.recall("rope", metadata={"m": {"roughly": 15}})
