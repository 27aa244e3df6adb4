"""A kind of event that has only a definition, a command and a fold is erased, expired, diffed and copied."""

from dataclasses import dataclass

import pytest

from mnemolog import UnlearnTarget
from mnemolog.eventlog import events
from mnemolog.eventlog.event_fields import Content, System, Title
from mnemolog.projections.journal import Journal
from mnemolog.projections.scope import Scope


@dataclass(frozen=True)
class Bookmark:
    id: int
    label: str


@pytest.fixture
def bookmark(monkeypatch):
    """The command that writes the new kind."""

    @dataclass(slots=True)
    class Bookmarked(events.CallerEvent):
        kind = "bookmarked"
        label: Title[str]
        readers: Content[list[str]]
        colour: System[str]

    class Bookmarks(Journal):
        folds = (Bookmarked,)

        def records(self, now):
            return {"bookmarks": [Bookmark(entry.id, entry.event.label) for entry in self.living()]}

    def with_bookmarks(scope, *arguments, initialize=Scope.__init__):
        initialize(scope, *arguments)
        journal = Bookmarks(scope.ledger, scope.episodes)
        scope.journals += (journal,)
        scope._projections += (journal,)

    def stage(scope, transaction, label, readers, sources):
        return transaction.add(Bookmarked(label, readers, "amber"), sources)

    monkeypatch.setattr(Scope, "__init__", with_bookmarks)
    yield lambda db, label, readers, sources=(): db._client.write(stage, label, readers, list(sources))
    del events.EVENT_TYPES["bookmarked"]


def logged_payloads(db):
    store = db._client.connection.store
    logs = [store.log(number) for number in store.partition_numbers]
    for log in logs:
        log.refresh()
    return " ".join(row.payload or "" for log in logs for rows in log.rows() for row in rows)


def test_it_is_planned_by_its_content_and_by_its_sources(bookmark, open_local):
    db = open_local()
    episode = db.observe("the tide tables")
    mark = bookmark(db, "chapter two", ["Ottilie"], [episode])

    [change] = db.plan_unlearn(UnlearnTarget.concept("Ottilie")).changes
    assert (change.kind, change.id, change.excerpt) == ("bookmarked", mark, "chapter two")
    assert change.why == "the name 'ottilie' is in its readers"
    assert not db.plan_unlearn(UnlearnTarget.concept("amber")).changes
    assert [one.id for one in db.plan_unlearn(UnlearnTarget.episode(episode)).changes] == [episode, mark]


def test_it_is_erased_exactly(bookmark, open_local):
    db, twin = open_local(), open_local("twin")
    for store in db, twin:
        bookmark(store, "chapter one", ["Bo"])
    bookmark(db, "chapter two", ["Ottilie"])
    assert db.state_digest() != twin.state_digest()

    report = db.unlearn(UnlearnTarget.concept("Ottilie"), "asked")
    assert db.state_digest() == twin.state_digest()
    assert "Ottilie" in logged_payloads(db)
    db.purge(report.audit_id)
    assert "Ottilie" not in logged_payloads(db)
    assert "chapter one" in logged_payloads(db)


def test_it_is_diffed(bookmark, open_local):
    db = open_local()
    bookmark(db, "chapter one", [])
    before = db.position()
    assert not db.diff(before)
    mark = bookmark(db, "chapter two", [])
    assert (diff := db.diff(before))
    assert diff.others["bookmarks"].added == [Bookmark(mark, "chapter two")]


def test_a_fork_leaves_out_what_is_unlearned(bookmark, open_local, tmp_path):
    db = open_local()
    bookmark(db, "chapter one", ["Bo"])
    bookmark(db, "chapter two", ["Ottilie"])
    db.unlearn(UnlearnTarget.concept("Ottilie"), "asked")
    db.fork(tmp_path / "fork")
    fork = open_local("fork")
    assert fork.state_digest() == db.state_digest()
    assert "Ottilie" not in logged_payloads(fork)


def test_it_expires(bookmark, open_local, clock):
    db = open_local()
    bookmark(db, "chapter one", [])
    clock.advance(days=2)
    bookmark(db, "chapter two", [])
    assert db.privacy.plan_retention("1d").expired == 1


def test_a_store_without_it_keeps_its_digest(open_local, request):
    db = open_local()
    db.observe("the tide tables")
    before = db.state_digest()
    db.close()
    request.getfixturevalue("bookmark")
    assert open_local().state_digest() == before
