"""Handles that take no part in a purge let go of its content, and of the snapshots that it deletes."""

import gc
import sys
import time
from pathlib import Path

import pytest

from mnemolog import UnlearnTarget
from mnemolog.actors.engine import purge_eviction
from mnemolog.eventlog.rows import Row
from mnemolog.projections.scope import Scope


def holders(word):
    """The scopes and rows in this process that have the word."""
    objects = gc.get_objects()
    scopes = [
        one for one in objects if type(one) is Scope and word.encode() in one.episodes.texts.raw[0].tobytes()
    ]
    return len(scopes) + sum(type(one) is Row and word in (one.text or "") for one in objects)


def purge(open_local, episode):
    with open_local() as db:
        db.purge(db.unlearn(UnlearnTarget.episode(episode), "asked").audit_id)


def stored(open_local, *texts, **options):
    with open_local(**options) as db:
        episodes = db.observe_many(texts)
        db.recall("kept")
    return episodes


@pytest.mark.parametrize("past", [False, True])
def test_the_next_call_to_any_scope_drops_the_content(open_local, past):
    word = f"Zygo{past}"
    secret, kept = stored(open_local, word, "kept")
    reader = open_local()
    reader = reader.at(reader.position()) if past else reader
    assert reader.get_episode(secret).text == word
    purge(open_local, secret)
    gc.collect()
    assert holders(word)
    reader.scope("another").recall("anything")
    assert not holders(word)
    assert (reader.get_episode(secret), reader.get_episode(kept).text) == (None, "kept")


def test_an_idle_handle_drops_it_too(open_local, monkeypatch):
    [secret] = stored(open_local, "Zygoidle")
    with monkeypatch.context() as patch:
        patch.setattr(purge_eviction, "POLL_SECONDS", 0.05)
        reader = open_local()
    assert reader.get_episode(secret).text == "Zygoidle"
    purge(open_local, secret)
    gc.collect()
    deadline = time.monotonic() + 30
    while holders("Zygoidle"):
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_deleted_snapshots_are_unmapped(open_local, tmp_path):
    def deleted():
        lines = Path("/proc/self/maps").read_text().splitlines()
        return [line for line in lines if str(tmp_path) in line and line.endswith("(deleted)")]

    options = {"snapshot_after_events": 100, "extractor": None}
    secret, *_ = stored(open_local, *(f"note {n} " + "kept " * 200 for n in range(2500)), **options)
    reader = open_local(**options)
    reader.recall("kept")
    purge(open_local, secret)
    gc.collect()
    assert deleted()
    reader.scope("another").recall("anything")
    assert deleted() == []
