"""Which events are alive, against the rule written out plainly."""

from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mnemolog.projections.ledger import Ledger, Members


def row(id, kind="observed", sources=()):
    return SimpleNamespace(id=id, kind=kind, version=1, key_hash=None, sources=list(sources))


def ids(values):
    return np.array(sorted(values), np.int64)


@st.composite
def histories(draw):
    """Rows with even ids. An odd source is an event of another scope."""
    return [
        row(
            n,
            draw(st.sampled_from(["observed", "learned"])),
            draw(st.sets(st.integers(1, n - 1), max_size=3)),
        )
        for n in range(2, 2 * draw(st.integers(1, 12)) + 1, 2)
    ]


def plainly_alive(rows, hidden):
    gone = set(hidden)
    for event in rows:
        lost = [source in gone for source in event.sources]
        if any(lost) and (event.kind == "observed" or all(lost)):
            gone.add(event.id)
    return [event.id not in gone for event in rows]


@given(
    histories(), st.lists(st.sets(st.integers(1, 26), max_size=4), min_size=2, max_size=2), st.integers(0, 12)
)
def test_lineage_for_any_history_and_any_order_of_reading(rows, hidden, cut):
    ledger = Ledger()
    members = Members(ledger)
    ledger.hide(ids(hidden[0]))
    for batch in (rows[:cut], rows[cut:]):
        ledger.extend(batch)
        members.extend([event.id for event in batch])
        assert members.alive.tolist() == plainly_alive(rows[: len(ledger)], hidden[0])
    assert ledger.alive_without(ids(hidden[1])).tolist() == plainly_alive(rows, hidden[1])
    assert ledger.alive.tolist() == plainly_alive(rows, hidden[0])
    ledger.hide(ids(hidden[1]))
    assert [members.row(event.id) is not None for event in rows] == plainly_alive(rows, hidden[1])
    assert [ledger.sources_of(event.id) for event in rows] == [event.sources for event in rows]


def test_a_long_chain_goes_with_its_root_and_comes_back():
    ledger = Ledger()
    ledger.extend([row(1), *(row(n, sources=[n - 1]) for n in range(2, 20_000))])
    ledger.hide(ids([1]))
    assert not ledger.alive.any()
    ledger.hide(ids([]))
    assert ledger.alive.all()
    assert (ledger.is_alive(19_999), ledger.is_alive(20_000)) == (True, False)
