"""Merging concurrent calls, and choosing what to evict."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from actor_groups import wait_until

from mnemolog import CommitUnknownError
from mnemolog.actors.engine.scope_cache import ScopeCache
from mnemolog.actors.runtimes import batching


class Wire:
    """Its first message stays under way until it is let go."""

    def __init__(self):
        self.messages, self.let_go = [], threading.Event()

    def __call__(self, calls, merged):
        self.messages.append(calls)
        if len(self.messages) == 1:
            self.let_go.wait()
        if "interrupt" in calls:
            raise KeyboardInterrupt
        return [call * 2 for call in calls]


def gathered(parcels, monkeypatch):
    monkeypatch.setattr(batching, "_GATHER_SECONDS", 1000)
    wire = Wire()
    batcher = batching.Batcher(wire)
    with ThreadPoolExecutor(len(parcels) + 1) as threads:
        threads.submit(batcher.call, [0])
        wait_until(lambda: wire.messages)
        futures = [threads.submit(batcher.call, parcel) for parcel in parcels]
        wait_until(lambda: len(batcher._waiting) == len(parcels))
        wire.let_go.set()
    return wire.messages, futures


def test_callers_who_come_meanwhile_share_one_message(monkeypatch):
    messages, futures = gathered([[number, -number] for number in range(1, 20)], monkeypatch)
    assert [future.result() for future in futures] == [[2 * number, -2 * number] for number in range(1, 20)]
    assert list(map(len, messages)) == [1, 38]


def test_an_interrupted_carrier_leaves_nobody_waiting(monkeypatch):
    _, futures = gathered([["interrupt"], ["interrupt"]], monkeypatch)
    carrier, other = sorted(futures, key=lambda future: future.exception() is None)
    with pytest.raises(KeyboardInterrupt):
        carrier.result()
    assert [type(outcome) for outcome in other.result()] == [CommitUnknownError]


def test_a_slow_message_does_not_hold_up_the_next():
    wire = Wire()
    batcher = batching.Batcher(wire)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(batcher.call, [0])
        wait_until(lambda: wire.messages)
        assert batcher.call([4]) == [8]
        wire.let_go.set()


def test_the_least_recently_used_scope_goes_but_never_the_last():
    scope_cache = ScopeCache(30)
    assert [scope_cache.used({name: 10}) for name in "abcad"] == [[], [], [], [], ["b"]]
    assert (scope_cache.used({"huge": 99}), scope_cache.bytes) == (["c", "a", "d"], 99)


def test_a_sweep_over_more_scopes_than_fit_keeps_most_of_them_in_place():
    scope_cache, hits = ScopeCache(100), 0
    for _ in range(3):
        hits = 0
        for start in range(0, 200, 10):
            batch = [str(number) for number in range(start, start + 10)]
            hits += sum(name in scope_cache for name in batch)
            scope_cache.used(dict.fromkeys(batch, 1))
    assert hits >= 80
