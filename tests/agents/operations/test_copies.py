"""Compaction, forks, exports and imports, and carrying erasures over to copies."""

import json
import shutil

import pytest
from answers import objects, stored_texts
from raw_logs import files_under, holding
from toy_encoders import toy_encoder

from mnemolog import (
    Belief,
    ClosedError,
    DamagedLogError,
    EncoderVersionMismatchError,
    InvalidInputError,
    IoError,
    UnlearnTarget,
)
from mnemolog.eventlog.chain import Draft, link
from mnemolog.eventlog.events import Observed
from mnemolog.eventlog.rows import event_id
from mnemolog.eventlog.storage import LocalStorage
from mnemolog.eventlog.store import Store
from mnemolog.operations.erasure import purges
from mnemolog.operations.history import jsonl, placing

MARKERS = ["Hiddenmark", "Purgedmark", "target-hidden", "target-purged", "target-restored"]


@pytest.fixture
def small(open_local):
    return lambda name="store", **options: open_local(name, **{"partitions": 2, "extractor": None, **options})


def fill(db):
    """Two scopes and a team, with an unlearn in each state."""
    kept = db.observe("Ana lives in Oslo\u2028and 北京", idempotency_key="k", metadata={"n": 1})
    hidden = db.observe("Tom recommended Hiddenmark", source="target-hidden", idempotency_key="gone")
    db.learn("Tom", "likes", "Hiddenmark", source_episodes=[hidden])
    db.learn("Ana", "knows", "Tom", source_episodes=[kept, hidden])
    db.assert_belief(Belief("Ana is tidy", evidence=[kept]))
    db.observe("Purgedmark", source="target-purged")
    db.scope("tom").observe("Tom works at Acme")
    db.join_team("cooks")
    db.team("cooks").observe("the recipe")
    db.flush()
    audits = [
        db.unlearn(UnlearnTarget.source(f"target-{state}"), "asked").audit_id
        for state in ("hidden", "purged", "restored")
    ]
    db.purge(audits[1])
    db.restore_within_window(audits[2])
    return kept


def test_a_store_survives_compaction_a_fork_and_an_export(open_store, open_local, tmp_path):
    db = open_local(partitions=3, encoder=toy_encoder())
    kept = fill(db)
    digests, anchor = db.replay().digests, db.verify().anchor
    compacted = db.compact()
    assert compacted.files_after < compacted.files_before
    assert len(list(tmp_path.glob("store/log/*/*.parquet"))) == compacted.files_after
    assert db.verify(anchor).ok

    exported = db.export_jsonl(tmp_path / "export.jsonl")
    imported = open_store("imported", encoder=toy_encoder())
    tom = imported.scope("tom")
    assert stored_texts(tom) == []
    report = imported.import_jsonl(tmp_path / "export.jsonl")
    assert (report.events, report.erased_events) == (exported.events, exported.erased_events)
    forked = imported.fork(tmp_path / "fork")
    assert forked.erased_events == exported.erased_events > db.verify().erased_events
    assert stored_texts(tom) == ["Tom works at Acme"]
    assert imported.verify(report.anchor).ok
    for copy in db, imported, open_local("fork", encoder=toy_encoder()):
        assert copy.replay().digests == digests
        assert copy.verify().problems == []
        assert copy.teams() == ["cooks"]
        assert copy.observe("Ana lives in Oslo\u2028and 北京", idempotency_key="k", metadata={"n": 1}) == kept
        copy.observe("Tom recommended Hiddenmark", source="target-hidden", idempotency_key="gone")
        copy.observe("new")
        assert (stored_texts(copy)[1:], copy.flush()) == (["new"], [])
    assert [audit.status for audit in imported.unlearn_history()] == ["purged", "purged", "restored"]

    outside = {name: data for name, data in files_under(tmp_path).items() if not name.startswith("store/")}
    assert holding(files_under(tmp_path / "store"), "Hiddenmark")
    assert holding(outside, "Oslo")
    assert [marker for marker in MARKERS if holding(outside, marker)] == []
    assert len((tmp_path / "export.jsonl").read_text().splitlines()) == exported.events + 2


def test_a_fork_of_the_past_gives_out_ids_that_later_unlearns_do_not_catch(small, tmp_path, clock):
    db = small()
    db.observe("kept")
    db.observe("Earlymark", source="chat")
    db.join_team("then")
    position = db.position()
    late = db.observe("late", source="chat")
    db.leave_team("then")
    db.join_team("now")
    db.unlearn(UnlearnTarget.source("chat"), "asked")
    db.fork(tmp_path / "fork", at=position)
    fork = small("fork")
    assert fork.state_digest() == db.at(position).state_digest()
    assert fork.observe("what if") == late
    assert (stored_texts(fork), fork.teams(), fork.verify().problems) == (["kept", "what if"], ["then"], [])
    assert holding(files_under(tmp_path / "fork"), "Earlymark") == []
    assert stored_texts(db) == ["kept"]


def test_a_fork_stops_before_an_event_whose_source_it_lacks(small, tmp_path):
    db = small()
    position = db.position()
    store = Store(LocalStorage(tmp_path / "store"))
    for number, sources in (1, []), (2, []), (2, [event_id(1, 1)]):
        log = store.log(number)
        log.refresh()
        log.append(link([Draft(Observed("x", 0), f"{number:04d}-a", 0, sources)], number, log.head, 0))
    assert db.fork(tmp_path / "fork", f"{position}-2.2").position.seqs == {0: 1, 2: 1}
    assert db.fork(tmp_path / "whole", f"{position}-1.1-2.2").position.seqs == {0: 1, 1: 1, 2: 2}


def test_copies_are_on_the_certificate_even_if_they_fail(small, tmp_path, monkeypatch):
    db = small()
    episode = db.observe("secret")
    db.fork(tmp_path / "<fork>")
    with monkeypatch.context() as patch:
        patch.setattr(jsonl, "_row_line", lambda row: (tmp_path / "absent").read_bytes())
        with pytest.raises(IoError, match="cannot write"):
            db.export_jsonl(tmp_path / "failed")
    audit_id = db.unlearn(UnlearnTarget.episode(episode), "asked").audit_id
    db.export_jsonl(tmp_path / "after")
    certificate = db.audit(audit_id)
    assert [
        (copy["form"], copy["location"], copy["may_hold_content"]) for copy in certificate.document["copies"]
    ] == [
        ("fork", str(tmp_path / "<fork>"), True),
        ("export", str(tmp_path / "failed"), True),
        ("export", str(tmp_path / "after"), False),
    ]
    assert "&lt;fork&gt;" in certificate.to_html()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["<fork>", "after", "store"]
    db.export_jsonl(tmp_path / "later")
    assert db.check_audit(certificate).ok


def test_a_bad_destination_is_refused_before_anything_is_logged(small, tmp_path):
    db = small()
    small("taken")
    before = db.position()
    for copy, path, error, cause in [
        (db.fork, tmp_path / "taken", InvalidInputError, "not empty"),
        (db.fork, tmp_path / "store/inner", InvalidInputError, "outside the store"),
        (db.export_jsonl, tmp_path / "store/x", InvalidInputError, "outside the store"),
        (db.export_jsonl, tmp_path / "taken", InvalidInputError, "not a regular file"),
        (db.export_jsonl, tmp_path / "absent/x", IoError, "cannot write"),
        (db.export_jsonl, None, InvalidInputError, "must be a path"),
    ]:
        with pytest.raises(error, match=cause):
            copy(path)
    assert db.position() == before


def test_a_copy_does_not_pass_damage_off_as_intact(small, tmp_path):
    db = small(background=False)
    db.observe("original")
    [segment] = tmp_path.glob("store/log/p*/*.parquet")
    segment.write_bytes(segment.read_bytes().replace(b"original", b"tampered"))
    with pytest.raises(DamagedLogError):
        db.fork(tmp_path / "fork")
    assert files_under(tmp_path / "fork") == {}


def edited(line, **changes):
    return json.dumps({**json.loads(line), **changes})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: ['{"text": "x"}'], "line 1: it is not the header of an export"),
        (lambda lines: [], "line 1: it is not the header"),
        (
            lambda lines: [lines[0].replace('"partitions":2', '"partitions":3'), *lines[1:]],
            "line 1: .* changed",
        ),
        (lambda lines: [*lines[:3], "{", *lines[3:]], "line 4: it is not a JSON object"),
        (lambda lines: [*lines[:3], "", "{}", *lines[3:]], "line 5: .* fields of an event"),
        (lambda lines: [*lines[:3], edited(lines[3], seq="3"), *lines[4:]], "line 4: .* fields of an event"),
        (
            lambda lines: [*lines[:3], edited(lines[3], text="other"), *lines[4:]],
            "line 4: .* content that was",
        ),
        (
            lambda lines: [*lines[:3], edited(lines[3], tx_time=0), *lines[4:]],
            "line 4: .* breaks the hash chain",
        ),
        (lambda lines: [*lines[:2], *lines[3:]], "line 3: .* missing or out of order"),
        (lambda lines: [*lines[:3], *lines[4:]], "has lost events"),
        (lambda lines: lines[:-1], "cut off"),
        (lambda lines: lines + lines, "follows the export's last line"),
    ],
)
def test_a_bad_export_names_its_line_and_changes_nothing(small, tmp_path, damage, message):
    db, path = small(), tmp_path / "export.jsonl"
    db.observe("one")
    db.export_jsonl(path)
    path.write_text("".join(line + "\n" for line in damage(path.read_text().splitlines())))
    target = small("target")
    before = files_under(tmp_path / "target")
    with pytest.raises(InvalidInputError, match=message):
        target.import_jsonl(path)
    assert files_under(tmp_path / "target") == before
    assert target.observe("still usable")


def test_an_import_needs_an_empty_store_that_fits(small, tmp_path, monkeypatch):
    db, path = small(), tmp_path / "export.jsonl"
    db.observe("one")
    db.export_jsonl(path)
    with pytest.raises(InvalidInputError, match="already has data"):
        db.import_jsonl(path)
    with pytest.raises(InvalidInputError, match="has 2 partitions"):
        small("five", partitions=5).import_jsonl(path)
    with pytest.raises(EncoderVersionMismatchError):
        small("toy", encoder=toy_encoder()).import_jsonl(path)

    target, rival, swap = small("raced"), small("raced"), placing.swap
    monkeypatch.setattr(placing, "swap", lambda *given: (rival.observe("just in time"), swap(*given)))
    with pytest.raises(InvalidInputError, match="already has data"):
        target.import_jsonl(path)
    assert stored_texts(target) == ["just in time"]


def test_a_handle_from_before_an_import_cannot_write(small, tmp_path):
    db = small()
    db.observe("one")
    db.export_jsonl(tmp_path / "export.jsonl")
    stale, target = small("target"), small("target")
    target.import_jsonl(tmp_path / "export.jsonl")
    for name in "default", "a", "b", "c":
        with pytest.raises(ClosedError, match="an import has replaced"):
            stale.scope(name).observe("lost")
    assert target.verify().problems == []


@pytest.mark.parametrize(("form", "host"), [("fork", "local"), ("backup", "local"), ("backup", "ray")])
def test_erasures_reach_a_copy_but_not_its_own_events(small, tmp_path, form, host):
    db = small()
    secret = db.observe("Secretmark", source="chat")
    db.scope("tom").observe("Othermark", session="target-mark")
    undone = db.observe("kept")
    first = db.scope("tom").unlearn(UnlearnTarget.session("target-mark"), "first").audit_id
    if form == "fork":
        db.fork(tmp_path / "copy")
    else:
        shutil.copytree(tmp_path / "store", tmp_path / "copy")
    copy = small("copy", runtime=host, partition_actors=1)
    assert copy.observe("only in the copy") == db.observe("only in the original", source="chat")
    copy.observe("Derivedmark", derived_from=[secret])
    copy.learn("Ana", "likes", "Derivedmark", source_episodes=[secret])
    db.purge(first)
    db.unlearn(UnlearnTarget.source("chat"), "second", "legal")
    db.restore_within_window(db.unlearn(UnlearnTarget.episode(undone), "a mistake").audit_id)

    report = copy.apply_erasures(tmp_path / "store")
    assert (len(report.audit_ids), report.events_erased) == ((1, 4) if form == "fork" else (2, 6))
    assert (stored_texts(copy), objects(copy.query_knowledge("Ana"))) == (["kept", "only in the copy"], [])
    left = files_under(tmp_path / "copy")
    assert [m for m in ("Secretmark", "Othermark", "Derivedmark", "target-mark") if holding(left, m)] == []
    certificate = copy.audit(report.audit_ids[-1])
    assert (certificate.content_gone, certificate.document["requested_by"]) == (True, "legal")
    before = copy.position()
    assert copy.apply_erasures(tmp_path / "store").audit_ids == []
    assert copy.position() == before


def test_every_kind_of_unlearn_carries_over_and_round_trips(small, tmp_path):
    db = small(partitions=4, belief_promotion_threshold=3)
    tea = [db.observe(f"tea, day {day}") for day in range(3)]
    for episode in tea:
        db.learn("Ana", "likes", "tea", source_episodes=[episode])
    db.consolidate()
    [belief] = db.what_do_i_believe()
    db.join_team("cooks")
    shared = db.team("cooks").observe("Quuxly is ill")
    db.observe("Derivedmark", derived_from=[shared])
    db.scope("Leavermark").observe("anything")
    db.fork(tmp_path / "fork")
    db.unlearn(UnlearnTarget.belief(belief.id), "asked")
    db.purge(db.team("cooks").unlearn(UnlearnTarget.concept("Quuxly"), "asked").audit_id)
    db.scope("Leavermark").unlearn(UnlearnTarget.scope(), "asked")

    fork, imported = (small(name, partitions=4) for name in ("fork", "imported"))
    assert fork.what_do_i_believe() == [belief]
    assert len(fork.apply_erasures(tmp_path / "store").audit_ids) == 3
    assert fork.apply_erasures(tmp_path / "store").audit_ids == []
    db.export_jsonl(tmp_path / "export.jsonl")
    imported.import_jsonl(tmp_path / "export.jsonl")
    for copy in fork, imported:
        assert (copy.what_do_i_believe(), objects(copy.query_knowledge("Ana"))) == ([], ["tea"])
        assert (copy.state_digest(), copy.scopes()) == (db.state_digest(), db.scopes())
        assert copy.verify().problems == []
    outside = {name: data for name, data in files_under(tmp_path).items() if not name.startswith("store/")}
    assert [marker for marker in ("Quuxly", "Derivedmark", "Leavermark") if holding(outside, marker)] == []


def test_an_interrupted_apply_is_finished_by_the_next(small, tmp_path, monkeypatch):
    db = small()
    secret = db.observe("Secretmark")
    db.fork(tmp_path / "fork")
    db.unlearn(UnlearnTarget.episode(secret), "asked")
    fork = small("fork")
    with monkeypatch.context() as patch:
        patch.setattr(purges, "purge", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            fork.apply_erasures(tmp_path / "store")
    assert fork.apply_erasures(tmp_path / "store").events_erased == 2
    assert [audit.status for audit in fork.unlearn_history()] == ["purged"]


def test_erasures_come_only_from_a_related_store(small, tmp_path):
    db = small()
    small("stranger")
    for name, cause in ("store", "not this one"), ("stranger", "not a copy of"):
        with pytest.raises(InvalidInputError, match=cause):
            db.apply_erasures(tmp_path / name)
