"""An unlearn and a purge on the main line reach every branch, and every copy of one."""

import json
from datetime import timedelta

import pytest
from raw_logs import files_under, holding

import mnemolog
from mnemolog import Belief, HeldError, InvalidInputError, UnlearnTarget
from mnemolog.eventlog.errors import IoError
from mnemolog.operations.erasure import reach
from mnemolog.operations.proof import verifier

NAME = "Zyxqua Vorn"


def texts(db):
    return [one.text for one in db.between("2000-01-01", "2100-01-01")]


def residue(folder, marker="Zyxqua"):
    return holding(files_under(folder), marker)


@pytest.fixture
def db(open_local):
    return open_local(partitions=2, snapshot_after_events=3, extractor="rules")


def test_a_purge_takes_what_was_derived_in_branches_made_before_and_after(db, open_local, tmp_path):
    secret = db.observe(f"{NAME} lives in Oslo.")
    db.observe("kept")
    db.checkpoint("dawn")
    with db.branch("outer") as outer:
        told = outer.scope("tom").observe("Zyxqua told me", derived_from=[secret])
        outer.learn("Zyxqua", "owns", "a boat", source_episodes=[secret])
        with outer.branch("inner") as inner:
            inner.scope("ines").observe("Zyxqua, says Tom", derived_from=[told])
            inner.observe("kept there")
            inner.compact()
    live = open_local(branch="inner")
    assert len(texts(live.scope("ines"))) == 1
    plan = db.plan_unlearn(UnlearnTarget.episode(secret))
    assert [one.scope for one in plan.branches["inner"] if one.kind == "episode"] == ["ines"]
    report = db.unlearn(UnlearnTarget.episode(secret), "asked")
    assert (texts(live), texts(live.scope("ines")), report.branch_events) == (["kept", "kept there"], [], 2)
    db.restore_within_window(report.audit_id)
    assert len(texts(live.scope("ines"))) == 1

    audit_id = db.unlearn(UnlearnTarget.episode(secret), "asked").audit_id
    between = db.branch("between", at="dawn")
    with pytest.raises(InvalidInputError, match="main line"):
        between.restore_within_window(audit_id)
    assert not db.audit(audit_id).content_gone
    db.purge(audit_id)
    assert residue(tmp_path) == db.verify().problems == []
    assert texts(between) == texts(db.branch("after", at="dawn")) == ["kept"]

    certificate = db.audit(audit_id, bundle=tmp_path / "proof.jsonl")
    assert (certificate.content_gone, certificate.document["branch_events"]) == (True, 2)
    assert verifier.main([str(tmp_path / "proof.jsonl")]) == 0
    db.history.drop_branch("inner")
    assert db.check_audit(certificate).problems == []


def test_an_id_that_a_branch_has_given_to_something_else_is_safe(db):
    db.observe("shared")
    branch = db.branch("what-if")
    gone = db.observe("on main")
    assert gone == branch.observe("on the branch")
    db.purge(db.unlearn(UnlearnTarget.episode(gone), "asked").audit_id)
    assert (texts(db), texts(branch)) == (["shared"], ["shared", "on the branch"])
    assert db.verify().problems == []


@pytest.mark.parametrize(
    "target",
    [UnlearnTarget.concept(NAME), UnlearnTarget.source("chat"), UnlearnTarget.pattern("zyxq")],
    ids=str,
)
def test_a_target_is_looked_for_in_what_only_a_branch_holds(db, tmp_path, target):
    db.observe("kept")
    branch = db.branch("what-if")
    doubted, _ = (branch.observe(f"{NAME} {did}", source="chat") for did in ("came by", "left"))
    branch.scope("new").observe(f"{NAME} is new here", source="chat")
    branch.unlearn(UnlearnTarget.episode(doubted), "what if")
    branch.scope("new").unlearn(UnlearnTarget.concept("Zyxqua Other"), "what if")
    own = db.unlearn(target, "asked")
    assert (texts(branch), len(texts(branch.scope("new")))) == (["kept"], 1)
    for report in own, db.unlearn(target, "asked", scopes="all"):
        db.purge(report.audit_id)
    assert residue(tmp_path) == []
    assert db.audit(own.audit_id).content_gone


def test_a_fact_or_a_belief_goes_where_a_branch_has_stated_it_again(db):
    branch = db.branch("what-if")
    branch.learn("Tom", "lives_in", "Porto")
    stated = [
        (one.learn("Ana", "lives_in", "Oslo"), one.assert_belief(Belief("It pours"))) for one in (branch, db)
    ]
    db.unlearn(UnlearnTarget.fact(stated[1][0]), "asked")
    db.unlearn(UnlearnTarget.belief(stated[1][1]), "asked")
    assert (branch.query_knowledge("Ana"), branch.what_do_i_believe()) == ([], [])
    assert len(branch.query_knowledge("Tom")) == 1


def test_a_branch_after_a_purge_equals_its_twin_that_was_never_told(open_local, clock):
    digests, start = [], clock.now
    for told in True, False:
        clock.now, db = start, open_local(str(told), partitions=1, extractor="rules")
        db.observe("Ana lives in Oslo.")
        secret = [db.observe("Ana lives in Bergen.")] if told else []
        clock.now += timedelta(hours=1)
        branch = db.branch("what-if")
        branch.observe("Tom lives in Porto.")
        if told:
            branch.observe("Tom works at Acme.", derived_from=secret)
        branch.consolidate()
        if told:
            db.purge(db.unlearn(UnlearnTarget.episode(secret[0]), "asked").audit_id)
        digests.append(branch.state_digest())
    assert digests[0] == digests[1]


def test_a_purge_finishes_an_earlier_one_that_had_taken_its_target_already(db, tmp_path, monkeypatch):
    def cut_short(*arguments, **options):
        raise IoError("the disk is away")

    secret = db.observe(NAME, source="letter")
    db.branch("what-if").observe("Zyxqua told me", derived_from=[secret])
    first = db.unlearn(UnlearnTarget.episode(secret), "asked").audit_id
    with monkeypatch.context() as patch:
        patch.setattr(reach, "each_branch", cut_short)
        with pytest.raises(IoError):
            db.purge(first)
    second = db.unlearn(UnlearnTarget.source("letter"), "asked again")
    assert (second.episodes_removed, bool(residue(tmp_path))) == (0, True)
    db.purge(second.audit_id)
    assert (residue(tmp_path), db.audit(first).content_gone) == ([], True)


def test_a_hold_covers_a_branchs_own_data_against_a_purge_and_a_drop(db, tmp_path):
    source = db.observe(NAME)
    branch, idle = db.branch("what-if"), db.branch("idle")
    branch.observe("Zyxqua signed", source="legal", derived_from=[source])
    idle.observe("nothing held")
    with pytest.raises(InvalidInputError, match="main line"):
        branch.privacy.hold(UnlearnTarget.source("legal"), "case 4")
    hold = db.privacy.hold(UnlearnTarget.source("legal"), "case 4")
    audit_id = db.unlearn(UnlearnTarget.episode(source), "asked").audit_id
    for refused in lambda: db.purge(audit_id), lambda: db.history.drop_branch("what-if"):
        with pytest.raises(HeldError) as refusal:
            refused()
        assert refusal.value.holds == [hold.id]
    db.history.drop_branch("idle")
    assert residue(tmp_path, "Zyxqua signed")
    db.privacy.release(hold.id)
    db.purge(audit_id)
    assert residue(tmp_path) == []


def test_retention_and_blocks_apply_in_branches(db, clock, tmp_path):
    branch = db.branch("what-if")
    _, doubted = branch.observe_many(["Zyxqua is old", "Zyxqua is doubted"])
    branch.unlearn(UnlearnTarget.episode(doubted), "what if")
    clock.now += timedelta(days=2)
    branch.observe("recent")
    db.privacy.retain("1d", "policy", purge=True)
    db.privacy.apply_retention()
    assert (texts(branch), residue(tmp_path)) == (["recent"], [])
    assert db.privacy.apply_retention()[0].unlearns == []
    db.privacy.block([NAME], "asked")
    with pytest.raises(mnemolog.BlockedError):
        branch.observe(f"{NAME} again")


def test_a_privacy_request_finds_exports_and_erases_in_branches(db, tmp_path):
    db.observe(f"{NAME} ordered tea")
    branch = db.branch("what-if")
    branch.scope("new").observe_many([f"{NAME} ordered coffee", "Tom ordered milk"])
    assert db.privacy.find(NAME, scopes=["default"]).branches == {}
    found = mnemolog.Found.from_dict(json.loads(json.dumps(db.privacy.find(NAME).to_dict())))
    assert [one.text for one in found.branches["what-if"]] == [f"{NAME} ordered coffee"]
    exported = {one["text"]: one.get("branch") for one in db.privacy.export(found)["memories"]}
    assert exported == {f"{NAME} ordered tea": None, f"{NAME} ordered coffee": "what-if"}
    branch.observe(f"{NAME} came late")
    report = db.privacy.erase(found, "request 17")
    assert [one.text for one in report.arrived] == [f"{NAME} came late"]
    db.purge(report.audit_id)
    assert residue(tmp_path, "ordered coffee") == []
    assert (texts(branch.scope("new")), texts(branch)) == (["Tom ordered milk"], [f"{NAME} came late"])


def test_a_backup_follows_branches_through_purges_and_drops(db, open_local, tmp_path):
    def back_up():
        return mnemolog.backup(tmp_path / "store", tmp_path / "backup")

    secret = db.observe(NAME)
    outer = db.branch("outer")
    outer.observe("Zyxqua told me", derived_from=[secret])
    inner = outer.branch("inner")
    inner.observe("kept")
    db.branch("short-lived").observe("Qwixel")
    assert back_up().events_copied > back_up().events_copied == 0
    with open_local("backup", branch="inner") as copy:
        assert copy.state_digest() == inner.state_digest()
        copy.recall("kept")
    inner.observe("more")
    db.history.drop_branch("short-lived")
    db.purge(db.unlearn(UnlearnTarget.episode(secret), "asked").audit_id)
    assert back_up().events_erased >= 2
    assert residue(tmp_path) == residue(tmp_path, "Qwixel") == []
    copy = open_local("backup", branch="inner")
    assert (texts(copy), copy.verify().problems) == (["kept", "more"], [])


def test_the_ledger_cleans_the_branches_of_a_backup_and_a_fork_of_one(db, open_local, tmp_path):
    db.observe("kept")
    branch = db.branch("what-if")
    branch.observe_many([f"{NAME} came by", "kept there"])
    mnemolog.backup(tmp_path / "store", tmp_path / "backup")
    branch.fork(tmp_path / "fork")
    db.purge(db.unlearn(UnlearnTarget.concept(NAME), "asked").audit_id)
    db.privacy.export_erasures(ledger := tmp_path / "ledger.json")
    for name, line in ("backup", "what-if"), ("fork", "main"):
        copy = open_local(name)
        assert len(copy.admin.plan_erasures(ledger)) == len(copy.apply_erasures(ledger).audit_ids) == 1
        assert copy.apply_erasures(ledger).audit_ids == residue(tmp_path / name) == []
        assert texts(copy.branch(line)) == ["kept", "kept there"]


def test_a_purge_reaches_a_branch_that_is_older_than_the_simulated_clock(open_local, tmp_path):
    with open_local(clock=None) as db:
        secret = db.observe(NAME)
        db.branch("old").observe("Zyxqua told me", derived_from=[secret])
    db = open_local(clock="simulated")
    db.set_time("2090-01-01")
    db.purge(db.unlearn(UnlearnTarget.episode(secret), "asked").audit_id)
    assert residue(tmp_path) == []


def test_the_ledger_drops_from_a_copy_the_branches_that_the_original_has_dropped(db, open_local, tmp_path):
    outer = db.branch("outer")
    outer.observe(f"{NAME} came by")
    outer.branch("inner").observe(f"{NAME} signed", source="legal")
    db.branch("kept").observe("kept there")
    mnemolog.backup(tmp_path / "store", tmp_path / "backup")
    db.branch("later")
    for name in "inner", "outer", "later":
        db.history.drop_branch(name)
    db.privacy.export_erasures(ledger := tmp_path / "ledger.json")

    copy = open_local("backup")
    copy.branch("its own")  # under the id of "later"
    assert copy.admin.plan_branch_drops(ledger) == ["inner", "outer"]
    with pytest.raises(InvalidInputError, match="the drop of branch 'inner'"):
        copy.privacy.export_erasures(ledger)
    hold = copy.privacy.hold(UnlearnTarget.source("legal"), "case 4")
    with pytest.raises(HeldError, match="branch 'inner'"):
        copy.apply_erasures(ledger)
    copy.privacy.release(hold.id)
    copy.branch("outer").branch("sprout")
    with pytest.raises(InvalidInputError, match="'sprout' goes on from 'outer'"):
        copy.apply_erasures(ledger)
    copy.history.drop_branch("sprout")
    assert copy.apply_erasures(ledger).branches_dropped == ["outer"]
    assert [one.name for one in copy.history.branches()] == ["kept", "its own"]
    assert copy.apply_erasures(ledger).branches_dropped == residue(tmp_path) == copy.verify().problems == []


def test_a_repartition_leaves_no_held_data_behind_in_a_branch(db, tmp_path):
    db.branch("what-if").observe("signed", source="legal")
    hold = db.privacy.hold(UnlearnTarget.source("legal"), "case 4")
    with pytest.raises(HeldError, match=r"branch 'what-if'.*would lack it"):
        db.repartition(tmp_path / "new", 4)
    db.privacy.release(hold.id)
    db.repartition(tmp_path / "new", 4)


def test_a_possible_finding_in_a_branch_is_listed_and_goes_only_if_it_is_taken(db, tmp_path):
    db.observe("Zyxqua is on the main line")
    branch = db.branch("what-if")
    branch.observe_many(["Zyxqua owes money", "Zyxqua Other has paid"])
    found = db.privacy.find(NAME)
    possible = {one.text: one for one in found.possible_in_branches["what-if"]}
    assert (found.branches, set(possible)) == ({}, {"Zyxqua owes money", "Zyxqua Other has paid"})
    found.branches["what-if"] = [possible["Zyxqua owes money"]]
    branch.observe("Zyxqua came late")
    assert [one["text"] for one in db.privacy.export(found)["memories"]] == ["Zyxqua owes money"]
    report = db.privacy.erase(found, "request 17")
    assert [one.text for one in report.arrived] == ["Zyxqua came late"]
    db.purge(report.audit_id)
    assert residue(tmp_path, "owes money") == []
    assert texts(branch) == ["Zyxqua is on the main line", "Zyxqua Other has paid", "Zyxqua came late"]


def test_an_anchor_with_branches_holds_through_a_purge_and_for_a_backup_and_a_bundle(db, tmp_path, capsys):
    secret = db.observe(NAME)
    with db.branch("outer") as outer, outer.branch("inner") as inner:
        outer.observe("Zyxqua told me", derived_from=[secret])
        inner.scope("tom").observe("kept")
    db.flush()
    backup, report = mnemolog.backup(tmp_path / "store", tmp_path / "backup"), db.verify()
    assert (backup.anchor, backup.events, backup.anchor.count("_")) == (report.anchor, report.events, 2)
    db.purge(audit_id := db.unlearn(UnlearnTarget.episode(secret), "asked").audit_id)
    db.history.drop_branch("inner")
    assert db.verify(report.anchor).problems == []
    db.audit(audit_id, bundle=(bundle := tmp_path / "proof.jsonl"))
    assert verifier.main([str(bundle), "--anchor", report.anchor]) == 0
    assert "parts for branches were not checked" in capsys.readouterr().out
