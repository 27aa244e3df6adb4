"""A branch shares its parent's history, and then goes its own way."""

import pickle
import random
from datetime import timedelta

import pytest
from raw_logs import files_under, holding

from mnemolog import Belief, ClosedError, Goal, InvalidInputError, Memory, NotFoundError, UnlearnTarget

PEOPLE, TOWNS = ["Ana", "Tom", "Ines"], ["Oslo", "Bergen", "Porto"]


def texts(db):
    return [one.text for one in db.between("2000-01-01", "2100-01-01")]


def play(db, clock, seed, steps, forgets=True):
    """Commands that depend only on the seed and on what the line holds."""
    rng = random.Random(seed)
    for _ in range(steps):
        clock.now += timedelta(minutes=rng.choice([1, 7]))
        agent, who, town = db.scope(rng.choice("abc")), rng.choice(PEOPLE), rng.choice(TOWNS)
        known = [one.id for one in db.scope(rng.choice("abc")).between("2000-01-01", "2100-01-01")]
        match rng.randrange(9):
            case 0:
                agent.learn(who, "lives_in", town)
            case 1:
                agent.assert_belief(Belief(f"{who} likes {town}"))
            case 2:
                agent.set_goal(Goal(f"Visit {town}"))
            case 3:
                agent.consolidate()
            case 4 if known:
                agent.observe(f"I heard of {who}", derived_from=[rng.choice(known)])
            case 5 if forgets:
                agent.unlearn(UnlearnTarget.source(town), "what if")
            case _:
                agent.observe(f"{who} lives in {town}.", source=town)


def digests(db):
    return {name: db.scope(name).state_digest() for name in "abc"}


@pytest.mark.parametrize(("seed", "forgets"), [(0, True), (1, False)])
def test_the_same_commands_reach_the_same_digest(open_local, clock, seed, forgets):
    db = open_local(partitions=2, compact_after_segments=4, extractor="rules")
    play(db, clock, seed, 15)
    db.checkpoint("dawn")
    at_dawn, dawn = digests(db), clock.now
    branch = db.branch("again", at="dawn")
    assert digests(branch) == at_dawn
    play(branch, clock, seed + 10, 25, forgets)
    reached, clock.now = digests(branch), dawn
    assert digests(db) == at_dawn != reached
    assert db.history.differing_scopes("again") == [one for one in "abc" if at_dawn[one] != reached[one]]
    db.compact()
    branch.compact()
    assert branch.replay().digests == reached
    play(db, clock, seed + 10, 25, forgets)
    assert digests(db) == reached
    if not forgets:  # or the main line's unlearns have now reached the branch too
        assert db.history.differing_scopes("again") == []
        assert not any(db.scope(name).history.compare("again") for name in "abc")
    assert db.verify().problems == []


def test_a_branch_is_written_pickled_reopened_and_reached_on_each_runtime(open_store, open_local, tmp_path):
    db = open_store(partitions=2)
    secret, _ = db.observe_many(["Zyxqua hides the key", "the well is full"])
    db.checkpoint("dawn")
    db.observe("the well is mended")
    branch = db.branch("what-if", at="dawn")
    pickle.loads(pickle.dumps(branch)).observe("the well is dry")
    branch.observe("Qwixel heard of it", derived_from=[secret])
    assert {one.text for one in branch.recall("well").matches} >= {"the well is full", "the well is dry"}
    assert branch.replay().state_digest == branch.state_digest()
    db.purge(db.unlearn(UnlearnTarget.episode(secret), "asked").audit_id)
    assert holding(files_under(tmp_path), "Zyxqua") == holding(files_under(tmp_path), "Qwixel") == []
    assert texts(branch) == texts(open_local(branch="what-if")) == ["the well is full", "the well is dry"]
    assert texts(db) == ["the well is full", "the well is mended"]
    db.close()
    with pytest.raises(ClosedError):
        branch.stats()


def test_branches_nest_at_any_point_of_their_parent(open_local, clock):
    db = open_local(partitions=2)
    db.observe("one")
    db.checkpoint("early")
    db.observe("two")
    position = db.position()
    outer = db.branch("outer", at=position)
    db.checkpoint("main only")
    clock.now += timedelta(hours=1)
    outer.observe("three")
    then, clock.now = clock.now, clock.now + timedelta(hours=1)
    outer.observe("four")
    outer.compact()
    for name, at, shared in [
        ("now", None, 4),
        ("timed", then, 3),
        ("back", "early", 1),
        ("of main", position, 2),
    ]:
        inner = outer.branch(name, at)
        inner.observe(name)
        assert texts(inner) == [*["one", "two", "three", "four"][:shared], name]
    assert [one.name for one in outer.history.checkpoints()] == ["early"]
    assert [one.text for one in outer.diff(position).episodes.added] == ["three", "four"]
    assert texts(inner.branch("main")) == ["one", "two"]
    listed = db.history.branches()
    assert [(one.name, one.parent) for one in listed[:2]] == [("outer", "main"), ("now", "outer")]
    assert texts(outer.at(listed[2].start)) == ["one", "two", "three"]
    db.observe("later")
    with pytest.raises(InvalidInputError, match="past what this branch shares"):
        outer.at(db.position())
    with pytest.raises(InvalidInputError, match="another store or branch"):
        db.at(outer.position())
    assert db.verify().problems == []


def test_keys_teams_and_what_ifs_are_inherited_and_then_stay_on_their_line(open_local):
    db = open_local(partitions=2)
    first = db.observe("first", idempotency_key="a")
    db.join_team("old")
    branch = db.branch("what-if")
    db.observe("on main", idempotency_key="b")
    db.join_team("main's")
    branch.join_team("branch's")
    assert branch.observe("first", idempotency_key="a") == first
    branch.observe("on the branch", idempotency_key="b")
    assert (db.teams(), branch.teams()) == (["main's", "old"], ["branch's", "old"])
    before = branch.branch("before")
    what_if = branch.unlearn(UnlearnTarget.episode(first), "what if").audit_id
    after = branch.branch("after")
    assert (texts(db), texts(before)) == (["first", "on main"], ["first", "on the branch"])
    assert texts(branch) == texts(after) == ["on the branch"]
    assert db.admin.unlearns() == db.sql("select * from unlearns", all_scopes=True).to_pylist() == []
    with pytest.raises(InvalidInputError, match="what-if"):
        branch.purge(what_if)
    with pytest.raises(NotFoundError):
        db.purge(what_if)
    branch.restore_within_window(what_if)
    assert (texts(branch), texts(after)) == (["first", "on the branch"], ["on the branch"])


def test_compare_goes_by_what_was_said_and_not_by_ids(open_local):
    db = open_local(partitions=1)
    rumour = db.observe("the mill is haunted")
    db.learn("Ana", "lives_in", "Oslo")
    branch = db.branch("what-if")
    db.observe_many(["only on main", "on both"])
    branch.observe_many(["on both", "only there"])
    branch.learn("Ana", "lives_in", "Bergen")
    branch.unlearn(UnlearnTarget.episode(rumour), "what if")
    found = db.history.compare("what-if")
    assert [one.text for one in found.episodes.added] == ["only there"]
    assert [one.text for one in found.episodes.removed] == ["the mill is haunted", "only on main"]
    assert [one.object for one in found.facts.added] == ["Bergen"]
    assert [(was.t_valid_end, now.object) for was, now in found.facts.changed] == [(None, "Oslo")]
    assert branch.history.compare("main").episodes.added == found.episodes.removed


def test_a_dropped_branch_leaves_no_file_and_its_handles_say_so(open_local, tmp_path):
    db = open_local(partitions=1, snapshot_after_events=2)
    db.observe("shared")
    branch, elsewhere = db.branch("what-if"), open_local(branch="what-if")
    branch.observe_many(["Zyxqua", "two", "three"])
    branch.compact()
    branch.branch("inner")
    assert len(texts(elsewhere)) == 4
    elsewhere.flush()
    with pytest.raises(InvalidInputError, match="'inner' goes on from"):
        db.history.drop_branch("what-if")
    db.history.drop_branch("inner")
    db.history.drop_branch("what-if")
    for handle in branch, elsewhere:
        with pytest.raises(ClosedError, match="was dropped"):
            handle.observe("Zyxqua again")
        handle.close()
    assert holding(files_under(tmp_path), "Zyxqua") == db.history.branches() == db.verify().problems == []
    assert [one.action for one in db.privacy.trail()] == ["branch", "branch", "drop branch", "drop branch"]
    assert texts(db.branch("what-if")) == ["shared"]


def test_names_that_are_taken_or_unknown(open_local, tmp_path):
    db = open_local()
    db.checkpoint("dawn")
    db.observe("later")
    db.branch("what-if", at="dawn").observe("there")
    assert texts(db.branch("what-if", at="dawn")) == texts(db.branch("what-if")) == ["there"]
    for name in "what-if", "main":
        with pytest.raises(InvalidInputError, match="already a branch"):
            db.branch(name, at=db.position())
    with pytest.raises(NotFoundError, match="did you mean 'what-if'"):
        Memory.open(tmp_path / "store", branch="whatif")
    with pytest.raises(NotFoundError):
        db.branch("other", create=False)
    with pytest.raises(InvalidInputError, match="main line"):
        db.history.drop_branch("main")
    assert len(db.history.branches()) == 1


def test_a_branch_starts_from_the_main_lines_snapshot_and_writes_none(open_local, tmp_path):
    with open_local(partitions=1, snapshot_after_events=8) as db:
        db.observe_many([f"note {number}" for number in range(20)])
        digest = db.state_digest()
    before = set((tmp_path / "store").rglob("*"))
    with open_local(snapshot_after_events=8).branch("what-if") as branch:
        assert branch.state_digest() == digest
    [added] = set((tmp_path / "store").rglob("*")) - before
    assert added.parent.name == "control"


def test_a_fork_has_only_the_line_that_it_was_taken_from(open_local, tmp_path):
    db = open_local(partitions=2)
    _, doubted, _ = db.observe_many(["Zyxqua", "doubted", "kept"])
    branch = db.branch("what-if")
    db.observe("on main")
    branch.observe_many(["on the branch", "Zyxqua again"])
    branch.unlearn(UnlearnTarget.episode(doubted), "what if")
    branch.checkpoint("there")
    db.unlearn(UnlearnTarget.concept("Zyxqua"), "asked")
    for name, line in ("of-main", db), ("of-branch", branch):
        line.fork(tmp_path / name)
        line.repartition(tmp_path / f"{name}-wider", 3)
        for copy in open_local(name), open_local(f"{name}-wider"):
            assert (copy.state_digest(), copy.history.branches()) == (line.state_digest(), [])
        assert holding(files_under(tmp_path / name), "Zyxqua") == []
    assert texts(open_local("of-branch").at("there")) == ["kept", "on the branch"]
    assert [one.action for one in db.privacy.trail()].count("fork") == 4


def test_verify_finds_damage_in_a_branch_and_a_lost_end_of_what_it_shares(open_local, tmp_path):
    with open_local(partitions=1) as db:
        db.observe("shared")
        db.branch("what-if").observe("own")
    [own] = (tmp_path / "store/log/branches").glob("*/p0001/*.parquet")
    own.write_bytes((intact := own.read_bytes()).replace(b"PAR1", b"PAR2", 1))
    assert "log/branches/" in open_local().verify().problems[0]
    own.write_bytes(intact)
    max((tmp_path / "store/log/p0001").glob("*.parquet")).unlink()
    assert "log/p0001 is cut off" in open_local().verify().problems[0]


def test_a_branch_has_its_own_simulated_time(open_local):
    db = open_local(clock="simulated")
    for hour in 6, 12:
        db.set_time(f"2030-01-01T{hour:02d}:00")
        db.observe(f"at {hour}")
    branch = db.branch("what-if", at="2030-01-01T09:00")
    assert (branch.admin.now().hour, texts(branch)) == (9, ["at 6"])
    branch.set_time("2030-01-01T20:00")
    db.set_time("2030-01-01T13:00")
    db.join_team("afternoon")
    assert (db.admin.now().hour, db.at("2030-01-01T14:00").teams()) == (13, ["afternoon"])
    reader = open_local(clock=None, read_only=True)
    assert (reader.branch("what-if").admin.now().hour, reader.history.differing_scopes("what-if")) == (
        20,
        ["default"],
    )
    with pytest.raises(InvalidInputError, match="read_only"):
        reader.branch("new")


def test_an_anchor_finds_a_branch_that_is_cut_off_or_rewritten(open_local, tmp_path):
    with open_local(partitions=1, background=False) as db:
        db.observe("shared")
        db.branch("what-if").observe("own")
        anchor = db.verify().anchor
        with pytest.raises(InvalidInputError, match="not an anchor"):
            db.verify(anchor[:-1])
        assert "do not lead" in db.verify(anchor[:-64] + "0" * 64).problems[0]
        assert "has no record" in db.verify(anchor.replace("_", "_9")).problems[0]
    [own] = (tmp_path / "store/log/branches").glob("*/p0001/*.parquet")
    own.unlink()
    db, folder = open_local(background=False), own.parent.relative_to(tmp_path / "store")
    assert db.verify().ok
    assert [one.partition(":")[0] for one in db.verify(anchor).problems] == [f"{folder} is cut off"]
    db.branch("what-if").observe("forged")
    assert db.verify(anchor).problems[0].startswith(f"{folder} was rewritten")
